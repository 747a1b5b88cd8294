// Finds the preset that an agent runs under, and adds a copy of the host's default preset under another name.
import type { Feature } from '../shared/feature.js'
import { toRecord } from '../shared/values.js'
import { observeEvent } from './hooks.js'
import { observeSessionEvents } from './log.js'
import { type PresetInfo, type PresetRegistry, registerCopy } from './preset-copy.js'
import { type DirectoryPresetService, syncPresetDirectory } from './preset-directory.js'
import { persistPresetEntry } from './preset-entry.js'
import type { Agent, Context } from './types.js'

interface PresetService {
  composedPreset(agentCtx: Context): string | undefined
  list(): Promise<{ id: string; description?: string }[]>
}

interface PresetFeatures {
  /** Represents the preset's entry in the menu. */
  menuFeature: Feature
  /** Represents the profile entry that keeps the preset when the plugin is removed. */
  persistenceFeature: Feature
}

export const hasPresets = (ctx: Context): boolean =>
  typeof ctx.get<PresetService>('agentPresets')?.composedPreset === 'function'

export const getAgentPreset = (ctx: Context, agent: Agent): string | undefined =>
  ctx.get<PresetService>('agentPresets')?.composedPreset?.(agent.ctx)

/** Returns whether the preset `id` is `preset` or a duplicate, which has a new id and name but the same description. */
export async function isPresetOrDuplicate(ctx: Context, id: string | undefined, preset: PresetInfo): Promise<boolean> {
  if (id === undefined || id === preset.id) return id === preset.id
  const presets = (await ctx.get<PresetService>('agentPresets')?.list()) ?? []
  return presets.some((candidate) => candidate.id === id && candidate.description === preset.description)
}

/** Adds `preset` to the host's preset menu, if it has one. An existing preset with the same id is not modified. */
export function registerPreset(ctx: Context, preset: PresetInfo, features: PresetFeatures): void {
  ctx.inject(['agentPresets'], (scope) => {
    const added = addPreset(scope, preset, features).catch((error) => features.menuFeature.disable(error))
    scope.effect(() => () => added)
  })
}

async function addPreset(ctx: Context, preset: PresetInfo, features: PresetFeatures): Promise<void> {
  const presetService = ctx.get<PresetRegistry | DirectoryPresetService>('agentPresets') as
    | PresetRegistry
    | DirectoryPresetService
  if ('register' in presetService) return addToRegistry(ctx, preset, features.persistenceFeature)
  if (!('copy' in presetService)) throw new Error('the harness has neither agentPresets.register nor agentPresets.copy')
  await syncPresetDirectory(presetService, preset)
}

/** Registers `preset`. Modifies the profile only when a conversation first uses `preset`, and otherwise never. */
async function addToRegistry(ctx: Context, preset: PresetInfo, persistenceFeature: Feature): Promise<void> {
  const registered = registerCopy(ctx, preset)
  let persisted: Promise<void> | undefined
  function persistIfUsed(id: unknown): void {
    if (id !== preset.id) return
    persisted ??= registered
      .then((isRegistered) => (isRegistered ? persistPresetEntry(ctx, preset) : undefined))
      .catch((error) => persistenceFeature.disable(error))
  }
  observeEvent(ctx, 'agent/created', persistenceFeature, ({ agent }) => persistIfUsed(getAgentPreset(ctx, agent)))
  observeSessionEvents(ctx, (_, { type, data }) => {
    if (type === 'agent-preset/selected') persistIfUsed(toRecord(data).agentPreset)
  })
  ctx.effect(() => () => persisted)
  await registered
}
