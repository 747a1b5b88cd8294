// Reads the settings for `report`, `estimate` and `prune` from the plugin entries' config.
import { resolve } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { parseStoreConfig } from '../../config/offload.js'
import { resolveStoreRoot } from '../../host/home.js'
import { isComputed, type ResolvedEntry, resolveEntry } from '../../host/patch.js'
import { findProfiles } from '../../host/profiles.js'
import type { EntryId } from '../../shared/entry-ids.js'
import { type ConfigOptions, listPatchFiles, readPatch, selectActiveProfiles } from './profiles.js'

/** Loads the plugin entry with `id` from each profile that `options` selects. */
export function loadPluginEntries(id: EntryId, options: ConfigOptions): Promise<ResolvedEntry[]> {
  const loadPluginEntry = async (files: string[]): Promise<ResolvedEntry> =>
    resolveEntry(id, await Promise.all(files.map(readPatch)))
  return Promise.all(
    selectActiveProfiles(findProfiles(options.profile), options).map((profile) =>
      loadPluginEntry(listPatchFiles(profile, options)),
    ),
  )
}

/** Returns the value of `key` shared by all profiles. Throws if `values` differ, since any choice is arbitrary. */
export function getCommonValue<Value>(values: Value[], key: string): Value | undefined {
  if (values.every((value) => isDeepStrictEqual(value, values[0]))) return values[0]
  throw new Error(`the profiles differ in ${key}; choose one with --profile`)
}

export function getStoreDirectory(pluginEntry: ResolvedEntry): string {
  if (isComputed(pluginEntry, 'store.root'))
    throw new Error('store.root is a !!js expression, which is not run; give --store')
  return resolveStoreRoot(parseStoreConfig(pluginEntry.config).root)
}

export async function findStoreDirectory(options: ConfigOptions): Promise<string> {
  if (options.store !== undefined) return resolve(options.store)
  return getCommonValue(
    (await loadPluginEntries('dsh-tool-offload', options)).map(getStoreDirectory),
    'store.root',
  ) as string
}
