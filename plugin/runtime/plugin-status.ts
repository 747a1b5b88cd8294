// The status that each loaded plugin entry exposes to the web app.
import { memoizePerHost } from '../host/root.js'
import type { Context } from '../host/types.js'
import type { EntryId } from '../shared/entry-ids.js'
import type { WorkerPause } from '../shared/protocol.js'
import { warningsByEntry } from '../shared/warnings.js'
import type { OffloadEligibility } from './eligibility.js'
import type { Telemetry } from './telemetry/index.js'

export interface PluginStatus {
  /** The unvalidated config, as received from the harness. */
  input: unknown
  getWarnings(): string[]
  /** Set only by the result entry, and only if the core has loaded. */
  services?: { telemetry: Telemetry; eligibility: OffloadEligibility }
  /** Set only by the result entry, and only if its config is valid. */
  getPauses?(): WorkerPause[]
}

export type PluginStatusMap = Map<EntryId, PluginStatus>

export const getPluginStatuses = memoizePerHost((): PluginStatusMap => new Map())

/**
 * Registers the status of the plugin entry `id` with the config `input`, until it unloads. Call it first in `apply`.
 */
export function registerPluginStatus(ctx: Context, id: EntryId, input: unknown): PluginStatus {
  const pluginStatuses = getPluginStatuses(ctx)
  const pluginStatus = { input, getWarnings: () => warningsByEntry.get(id) ?? [] }
  warningsByEntry.delete(id)
  pluginStatuses.set(id, pluginStatus)
  ctx.effect(() => () => {
    // A reloaded entry may already have registered a new status.
    if (pluginStatuses.get(id) === pluginStatus) pluginStatuses.delete(id)
  })
  return pluginStatus
}
