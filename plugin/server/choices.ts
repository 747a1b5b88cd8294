// Converts the config of both plugin entries to the settings card's choices, and changed choices to config edits.
import { native } from '../../index.js'
import type { Config as LeanConfig } from '../config/lean.js'
import type { Config } from '../config/offload.js'
import type { ConfigEdit } from '../host/patch-edit.js'
import { getServerPrefix, splitToolName } from '../host/tool-name.js'
import type { EntryId } from '../shared/entry-ids.js'
import { PRICE_KEYS, type SettingsChoices } from '../shared/protocol.js'

type RoutingConfig = Config['routing']

export function buildChoices(config: Config, leanConfig: LeanConfig, mcpTools: string[]): SettingsChoices {
  const { provider = null, model = null } = config.workers[config.defaultWorker] ?? {}
  return {
    enabled: config.enabled,
    repeats: config.repeats.enabled,
    fold: config.fold.enabled,
    worker: config.strategy === 'extract' ? null : { provider, model },
    servers: getServerRouting(config.routing, mcpTools),
    prices: Object.fromEntries(PRICE_KEYS.map((key) => [key, config.prices[key]])),
    schemas: leanConfig.shape,
    pin: leanConfig.pin,
  }
}

export function buildEdits(
  changes: Partial<SettingsChoices>,
  config: Config,
  mcpTools: string[],
): Record<EntryId, ConfigEdit[]> {
  const { enabled, repeats, fold, worker, servers, prices = {}, schemas, pin } = changes
  const removeUndefinedEdits = (edits: ConfigEdit[]): ConfigEdit[] => edits.filter(([, value]) => value !== undefined)
  return {
    'dsh-tool-offload': removeUndefinedEdits([
      [['enabled'], enabled],
      [['repeats', 'enabled'], repeats],
      [['fold', 'enabled'], fold],
      ...(worker === undefined ? [] : buildWorkerEdits(worker, config)),
      ...(servers === undefined ? [] : buildRoutingEdits(servers, config.routing, mcpTools)),
      ...Object.entries(prices).map(([key, price]): ConfigEdit => [['prices', key], price]),
    ]),
    'lean-mode': removeUndefinedEdits([
      [['shape'], schemas],
      [['catalog'], schemas],
      [['pin'], pin],
    ]),
  }
}

function buildWorkerEdits(worker: SettingsChoices['worker'], { strategy, defaultWorker }: Config): ConfigEdit[] {
  if (worker === null) return [[['strategy'], 'extract']]
  return [
    [['strategy'], strategy === 'extract' ? 'auto' : undefined],
    [['workers', defaultWorker, 'provider'], worker.provider],
    [['workers', defaultWorker, 'model'], worker.model],
  ]
}

/** Returns, for each server of `mcpTools`, whether its results are excerpted: null if only for some of its tools. */
function getServerRouting({ mode, allow, deny }: RoutingConfig, mcpTools: string[]): SettingsChoices['servers'] {
  const routedTools = new Set(mode === 'allowlist' ? native().matchTools(allow, mcpTools) : mcpTools)
  for (const tool of native().matchTools(deny, mcpTools)) routedTools.delete(tool)
  const servers = new Map<string, boolean | null>()
  for (const tool of mcpTools) {
    const { server = '' } = splitToolName(tool)
    const differs = servers.has(server) && servers.get(server) !== routedTools.has(tool)
    servers.set(server, differs ? null : routedTools.has(tool))
  }
  return Object.fromEntries(servers)
}

function isRouted(routing: RoutingConfig, server: string, mcpTools: string[]): boolean | null {
  const tools = mcpTools.filter((tool) => tool.startsWith(getServerPrefix(server)))
  return tools.length > 0 && (getServerRouting(routing, tools)[server] ?? null)
}

function buildRoutingEdits(
  servers: SettingsChoices['servers'],
  previousRouting: RoutingConfig,
  mcpTools: string[],
): ConfigEdit[] {
  const routing = { ...previousRouting }
  for (const [server, shouldRoute] of Object.entries(servers)) {
    const isApplied = (): boolean => isRouted(routing, server, mcpTools) === shouldRoute
    const [removeFrom, addTo] = shouldRoute ? (['deny', 'allow'] as const) : (['allow', 'deny'] as const)
    // Removing the server from one list is often sufficient, and leaves the other list unmodified.
    routing[removeFrom] = routing[removeFrom].filter((pattern) => !pattern.startsWith(getServerPrefix(server)))
    if (!isApplied()) routing[addTo] = [...routing[addTo], `${getServerPrefix(server)}*`]
    if (isApplied()) continue
    throw new Error(
      isRouted({ ...routing, deny: [] }, server, mcpTools)
        ? `a wider pattern in routing.deny covers ${server}, so take that out by hand`
        : `no MCP server named ${server} is connected`,
    )
  }
  const changedLists = (['allow', 'deny'] as const).filter(
    (list) => routing[list].join() !== previousRouting[list].join(),
  )
  return changedLists.map((list) => [['routing', list], routing[list]])
}
