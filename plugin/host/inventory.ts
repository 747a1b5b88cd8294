// Lists the models, the tools and the config files of the running harness.
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { getHarnessHome, PATCH_FILE } from './home.js'
import { getAgentPreset } from './presets.js'
import { listToolNames } from './tool-registry.js'
import type { Agent, Context, Tools } from './types.js'

/** A provider may fetch the list from its server, and a slow provider must not block the others. */
const MODEL_LIST_TIMEOUT_MS = 3000

interface NamedItem {
  id: string
  name: string
}

interface LlmListingService {
  listProviders(): NamedItem[]
  listModels(provider: string): Promise<NamedItem[]>
}

/** Returns the providers that have at least one model, as in the web app's own menu. */
export async function listModelProviders(ctx: Context): Promise<(NamedItem & { models: NamedItem[] })[]> {
  const llm = ctx.get<LlmListingService>('llm')
  const providers = (llm?.listProviders() ?? []).map(async ({ id, name }) => {
    const listedModels = await Promise.race([
      llm?.listModels(id).catch(() => []),
      delay(MODEL_LIST_TIMEOUT_MS, [], { ref: false }),
    ])
    return { id, name, models: (listedModels ?? []).map(({ id, name }) => ({ id, name })) }
  })
  return (await Promise.all(providers)).filter(({ models }) => models.length > 0)
}

/** Returns the names of all tools. Those that a preset adds can be listed only while an agent runs under it. */
export function listAllToolNames(ctx: Context): string[] {
  const tools = ctx.get<Tools>('tools')
  const agents = ctx.get<{ list?(): Agent[] }>('agents')?.list?.() ?? []
  const oneAgentPerPreset = new Map(agents.map((agent) => [getAgentPreset(ctx, agent), agent])).values()
  const names = [undefined, ...oneAgentPerPreset].flatMap((agent) => (tools ? listToolNames(tools, agent) : []))
  return [...new Set(names)].sort()
}

/**
 * Returns the profile's patch file, and then the home's, which takes precedence. The harness watches both. 0.1 does not
 * expose the profile's path, but its `baseUrl` is the profile's directory.
 */
export function getPatchFiles(ctx: Context): [profile: string, home: string] {
  const profilePatchPath = ctx.get<{ patchPath?: string }>('profileContext')?.patchPath
  return [
    profilePatchPath ?? fileURLToPath(new URL(PATCH_FILE, Reflect.get(ctx, 'baseUrl'))),
    join(getHarnessHome(), PATCH_FILE),
  ]
}
