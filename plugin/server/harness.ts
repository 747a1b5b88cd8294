// The state of the running harness that the endpoints use. They are bundled separately from the plugin entries and
// share no module state with them, so all state is passed in through this object.

import { CONFIG_PARSERS } from '../config/parsers.js'
import type { Context } from '../host/types.js'
import type { PluginStatusMap } from '../runtime/plugin-status.js'
import type { EntryId } from '../shared/entry-ids.js'
import { getErrorMessage } from '../shared/values.js'

export interface HarnessState {
  ctx: Context
  pluginStatuses: PluginStatusMap
}

/** Returns the config of the plugin entry `id`. If it is invalid, returns the defaults and `errorMessage`. */
export function getEntryConfig<Id extends EntryId>({ pluginStatuses }: HarnessState, id: Id) {
  const parseEntryConfig = CONFIG_PARSERS[id] as (input: unknown) => ReturnType<(typeof CONFIG_PARSERS)[Id]>
  try {
    return { config: parseEntryConfig(pluginStatuses.get(id)?.input), errorMessage: undefined }
  } catch (error) {
    return { config: parseEntryConfig({}), errorMessage: getErrorMessage(error) }
  }
}
