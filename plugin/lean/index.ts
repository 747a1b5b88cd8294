// The `lean-mode` plugin entry: shrinks the tool schemas that are sent with every request.
//
// It changes only what is sent to the model. Every tool stays registered and runs through the harness's own pipeline.
// An error leaves the request unmodified, and is reported to the user once.
import { native } from '../../index.js'
import { type Config, getAgentOptions, LEAN_PRESET, readConfig } from '../config/lean.js'
import { registerToolProjector, type ToolInput } from '../host/assembly.js'
import { interceptEvent } from '../host/hooks.js'
import { getAgentPreset, hasPresets, isPresetOrDuplicate, registerPreset } from '../host/presets.js'
import type { Agent, Context, Execution, PreDecision } from '../host/types.js'
import { registerPluginStatus } from '../runtime/plugin-status.js'
import { attachTelemetry } from '../runtime/telemetry/index.js'
import { BRIDGE_TOOLS } from '../shared/bridge-tools.js'
import { Feature } from '../shared/feature.js'
import { createFailOpenRunner, createNotifier, type Notify } from '../shared/warnings.js'
import { AgentRegistry } from './agents.js'
import { registerBridge } from './bridge.js'

export const name = 'lean-mode'
export const inject = ['tools']

export function apply(ctx: Context, input: unknown): void {
  const notify = createNotifier(name)
  const tryOrWarn = createFailOpenRunner(notify)
  const config = tryOrWarn('schemas are not shrunk', () => {
    registerPluginStatus(ctx, name, input)
    native()
    const config = readConfig(input)
    startProjection(ctx, config, notify)
    return config
  })
  // The preset is registered even after an error, since a conversation that used it cannot be resumed without it.
  if (!config || getAgentOptions(config, LEAN_PRESET.id)) {
    const menuFeature = new Feature('there is no Lean mode preset', notify)
    const persistenceFeature = new Feature('Lean mode conversations will need this plugin to go on', notify)
    tryOrWarn('there is no Lean mode preset', () =>
      registerPreset(ctx, LEAN_PRESET, { menuFeature, persistenceFeature }),
    )
  }
}

function startProjection(ctx: Context, config: Config, notify: Notify): void {
  const tryOrWarn = createFailOpenRunner(notify)
  const telemetry = attachTelemetry(ctx)
  const schemasFeature = new Feature('schemas are not shrunk', notify)
  const deferralFeature = new Feature('no tool is deferred', notify)
  const agents = new AgentRegistry(ctx, telemetry, tryOrWarn, schemasFeature)
  const bridgeTools: string[] = []
  const presetCache = new WeakMap<Agent, { preset?: string; isLean?: boolean }>()

  /**
   * Returns whether `preset` is Lean mode or a duplicate. Cached per `agent`, since listing presets may read the disk.
   */
  async function isLean(agent: Agent, preset: string | undefined) {
    if (presetCache.get(agent)?.preset !== preset) {
      const checkPreset = () => isPresetOrDuplicate(ctx, preset, LEAN_PRESET)
      presetCache.set(agent, { preset, isLean: await tryOrWarn('duplicates of Lean mode are not lean', checkPreset) })
    }
    return presetCache.get(agent)?.isLean
  }

  async function projectAgentTools(toolInput: ToolInput) {
    if (!schemasFeature.isEnabled) return agents.projectTools(toolInput, undefined)
    if (config.presets.length > 0 && !hasPresets(ctx)) notify('presets', 'presets is set, but this profile has none')
    const preset = getAgentPreset(ctx, toolInput.agent)
    return agents.projectTools(toolInput, getAgentOptions(config, preset, await isLean(toolInput.agent, preset)))
  }

  async function checkCall(next: () => Promise<PreDecision>, exec: Execution): Promise<PreDecision> {
    return agents.checkCall(exec, await next())
  }

  registerToolProjector(ctx, {
    bridgeTools,
    schemasFeature,
    deferralFeature,
    projectTools: async (toolInput) => tryOrWarn('schemas are sent whole', () => projectAgentTools(toolInput)),
  })
  interceptEvent(ctx, 'tools/pre-execute', new Feature('calls are not checked', notify), checkCall, { prepend: true })
  try {
    const disposeBridge = registerBridge({ ctx, agents, telemetry, tryOrWarn, notify, deferralFeature })
    bridgeTools.push(...BRIDGE_TOOLS)
    // Once requests cannot be edited, the bridge tools can no longer be hidden from them either.
    schemasFeature.onDisable(disposeBridge)
  } catch (error) {
    deferralFeature.disable(error)
  }
}
