// The config for replaying logs, and the candidate changes to it that `estimate` evaluates.
import { isDeepStrictEqual } from 'node:util'
import { toJson } from '../../../index.js'
import { getAgentOptions, type AgentLeanOptions as LeanOptions, readConfig } from '../../config/lean.js'
import { type Config, resolveConfig } from '../../config/offload.js'
import type { ResolvedEntry } from '../../host/patch.js'
import { RECALL_SCHEMA } from '../../offload/recall-tool.js'
import type { EntryId } from '../../shared/entry-ids.js'
import { getErrorMessage } from '../../shared/values.js'
import type { ConfigOptions } from '../setup/profiles.js'
import { getCommonValue, loadPluginEntries } from '../setup/settings.js'

export interface ReplayConfig {
  results: Config
  /** `undefined` if the `lean-mode` plugin entry is disabled. */
  lean: LeanOptions | undefined
}

/** A setting that a user could change. */
export interface ConfigChange {
  row: EntryId
  /** The key and the value, in the syntax of the plugin entry's config. */
  setting: string
  /** A description of the setting's effect and trade-off. */
  effect: string
  apply(replayConfig: ReplayConfig): void
}

const SMALL_THRESHOLDS = { minBytes: 4000, minEstimatedTokens: 1000 }

const CANDIDATE_CHANGES: ConfigChange[] = [
  {
    row: 'dsh-tool-offload',
    setting: 'fold.enabled: true',
    effect: 'Folds old steps.',
    apply: ({ results }) => Object.assign(results.fold, { enabled: true }),
  },
  {
    row: 'dsh-tool-offload',
    setting: 'repeats.enabled: true',
    effect: 'Leaves out lines that the model can still see.',
    apply: ({ results }) => Object.assign(results.repeats, { enabled: true }),
  },
  {
    row: 'dsh-tool-offload',
    setting: 'routing.mode: denylist',
    effect: "Makes excerpts of every tool's large results, those of MCP servers too.",
    apply: ({ results }) => Object.assign(results.routing, { mode: 'denylist' }),
  },
  {
    row: 'dsh-tool-offload',
    setting: `routing.thresholds: { minBytes: ${SMALL_THRESHOLDS.minBytes}, minEstimatedTokens: ${SMALL_THRESHOLDS.minEstimatedTokens} }`,
    effect: 'Makes excerpts of smaller results too, so the model recalls more often.',
    apply: ({ results }) => Object.assign(results.routing, { thresholds: SMALL_THRESHOLDS }),
  },
  {
    row: 'lean-mode',
    setting: 'include: ["*"]',
    effect:
      "Shortens the harness's own tools too, which lose some of their guidance. The Lean mode preset does the same.",
    apply: ({ lean }) => lean && Object.assign(lean, { include: ['*'] }),
  },
]

export const serializeReplayConfig = (replayConfig: ReplayConfig): string =>
  toJson({ ...replayConfig, recallTool: RECALL_SCHEMA })

/** Loads the config that `options` selects, or the defaults if there is none, and sets its `prices`. */
export async function loadReplayConfig(options: ConfigOptions, prices: Config['prices']): Promise<ReplayConfig> {
  async function loadEntryConfig<Value>(
    id: EntryId,
    parseEntry: (pluginEntry: ResolvedEntry) => Value,
  ): Promise<Value> {
    const values = (await loadPluginEntries(id, options)).map((pluginEntry) => {
      try {
        return parseEntry(pluginEntry)
      } catch (error) {
        throw new Error(`the config of ${id} is wrong: ${getErrorMessage(error)}`)
      }
    })
    return getCommonValue(values, `the config of ${id}`) as Value
  }
  const results = await loadEntryConfig('dsh-tool-offload', ({ config, isDisabled }) => ({
    ...resolveConfig(config),
    prices,
    ...(isDisabled && { enabled: false }),
  }))
  const lean = await loadEntryConfig('lean-mode', ({ config, isDisabled }) =>
    isDisabled ? undefined : getAgentOptions(readConfig(config), undefined),
  )
  return { results, lean }
}

/** Returns each candidate change that modifies `replayConfig`, with the resulting config. */
export function buildVariants(replayConfig: ReplayConfig): { change: ConfigChange; setup: ReplayConfig }[] {
  const variants = CANDIDATE_CHANGES.map((change) => ({ change, setup: structuredClone(replayConfig) }))
  for (const variant of variants) variant.change.apply(variant.setup)
  return variants.filter((variant) => !isDeepStrictEqual(variant.setup, replayConfig))
}
