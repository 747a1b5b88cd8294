// Registers the harness's default preset under another name, on 0.1.7 and later.
//
// @yadsh/dsh-tool-offload adds a copy of this file, and a plugin entry that loads it, to a profile in which Lean mode
// has been used. Without them, those conversations could not resume after the plugin is removed or disabled. To remove
// Lean mode from the menu permanently, delete the entry `lean-mode-preset` from cordis.patch.yml, and then this file.
//
// This module must run standalone, so it imports only types.
import type { Agent, Context, LoaderEntry } from './types.js'

const LISTENER_FILTER = Symbol.for('cordis.filter')

/** The `this` of an event. Its filter selects the listeners that receive the event, by their context. */
type EventTarget = { [LISTENER_FILTER]: (listenerCtx: Context) => boolean }

export interface PresetInfo {
  id: string
  name: string
  description: string
}

/** The part of the `agentPresets` service that names its default preset. */
export interface PresetDefaults {
  /** The preset of a new conversation: the user's choice, or else `config.default`. */
  defaultId?: string
  config?: { default?: string }
}

export interface PresetRegistry extends PresetDefaults {
  register(definition: object): Promise<unknown>
  composedPreset(agentCtx: Context): string | undefined
}

interface PresetEntry extends LoaderEntry {
  options: { config?: { id?: unknown; plugins?: unknown } }
}

export const name = 'lean-mode-preset'

export function apply(ctx: Context, preset: PresetInfo): void {
  // A failure here must not stop the harness. The harness's own error about an unknown preset is sufficient.
  ctx.inject(['agentPresets'], (scope) => void registerCopy(scope, preset).catch(() => undefined))
}

/** Returns the ids of the presets that `preset` may copy, best first. The user may have made `preset` the default. */
export function listSourceIds({ defaultId, config }: PresetDefaults, preset: PresetInfo): string[] {
  return [defaultId, config?.default].filter((id): id is string => id !== undefined && id !== preset.id)
}

/**
 * Registers `preset`, unless the host has no default preset or a user-defined entry declares its id. Returns whether it
 * did. The preset stays until the host stops, so that its conversations can continue if the plugin is disabled.
 */
export async function registerCopy(ctx: Context, preset: PresetInfo): Promise<boolean> {
  const entries = [...(ctx.get<{ entries(): Iterable<PresetEntry> }>('loader')?.entries() ?? [])]
  const presetEntries = entries.filter((entry) => Array.isArray(entry.options.config?.plugins) && !entry.disabled)
  const findEntry = (id: string): PresetEntry | undefined =>
    presetEntries.find(({ options }) => options.config?.id === id)
  const sourceIds = listSourceIds(ctx.get<PresetRegistry>('agentPresets') as PresetRegistry, preset)
  if (findEntry(preset.id) || (sourceIds.length === 0 && presetEntries.length === 0)) return false
  // The first preset is the fallback for a profile whose only default is `preset` itself.
  const source = sourceIds.length === 0 ? presetEntries[0] : sourceIds.map(findEntry).find(Boolean)
  if (!source) throw new Error(`no plugin entry declares the default preset ${sourceIds[0]}`)
  notifyOutgoingPresetFirst(ctx)
  // The plugins of a preset are resolved from the context that registers it.
  const registry = (source.ctx ?? ctx).get<PresetRegistry>('agentPresets') as PresetRegistry
  await registry.register({ ...preset, plugins: source.options.config?.plugins }).catch((error) => {
    if (!String(error).includes('Duplicate agent preset')) throw error
  })
  return true
}

/**
 * Keeps `subagent` when a conversation switches its preset on 0.2.1. There each preset adds and removes that tool on
 * `tools/change`. If the incoming preset's listener runs first, the name is still taken, and the tool is lost. This
 * delivers the event to the listeners outside the agent's new scope first. They ignore its second delivery.
 */
function notifyOutgoingPresetFirst(ctx: Context): void {
  const scopes = new WeakMap<Agent, { target: EventTarget; presetId: string | undefined }>()
  const getPresetId = (agent: Agent): string | undefined =>
    ctx.get<PresetRegistry>('agentPresets')?.composedPreset(agent.ctx)

  function trackAgent(this: EventTarget, { agent }: { agent: Agent }): void {
    scopes.set(agent, { target: this, presetId: getPresetId(agent) })
  }

  function relayChange(): void {
    for (const agent of ctx.get<{ list(): Agent[] }>('agents')?.list() ?? []) {
      const scope = scopes.get(agent)
      if (!scope || scope.presetId === getPresetId(agent)) continue
      scope.presetId = getPresetId(agent)
      const isOutsideScope = (listenerCtx: Context): boolean => !scope.target[LISTENER_FILTER](listenerCtx)
      ctx.emit({ [LISTENER_FILTER]: isOutsideScope }, 'tools/change')
    }
  }

  for (const [event, listener] of Object.entries({ 'agent/created': trackAgent, 'tools/change': relayChange })) {
    function runIgnoringErrors(this: unknown, ...args: unknown[]): void {
      try {
        Reflect.apply(listener, this, args)
      } catch {
        // A host on which this fails is not 0.2.1, and does not need it.
      }
    }
    ctx.on(event, runIgnoringErrors, { prepend: true })
  }
}
