// Determines a profile's model providers from its files, without starting the harness.
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { isMapping, toRecord } from '../shared/values.js'
import { parse } from '../shared/yaml.js'
import { getHarnessHome } from './home.js'
import { PACKAGE_NAME, type Patch } from './patch.js'
import type { Profile } from './profiles.js'

export const BUILT_IN_PROVIDERS = ['deepseek-official', 'deepseek-account']

export interface ConfiguredProviders {
  names: string[]
  /** False if a plugin or an expression may add providers that are not in `names`. */
  isComplete: boolean
}

/** Returns the built-in providers and the keys of `providers` in any config of `patches` or 0.1's `settings.yaml`. */
export async function readConfiguredProviders(
  profile: Profile | undefined,
  patches: Patch[],
  readText: (file: string) => Promise<string>,
): Promise<ConfiguredProviders> {
  const pluginEntries = patches
    .flatMap(({ entries }) => entries.flatMap((entry) => [entry, entry.insert].flat()))
    .filter(isMapping)
  const file = join(getHarnessHome(), 'settings.yaml')
  const readSettings = async () => parse(await readText(file), { logLevel: 'error' }) ?? {}
  const settings = existsSync(file) ? await readSettings().catch(() => undefined) : {}
  const configs = [...pluginEntries.map(({ config }) => config), ...Object.values(toRecord(settings))]
  const providerMaps = configs.map((config) => toRecord(config).providers ?? {})
  const isPlain = (value: unknown): boolean => value == null || value.constructor === Object
  const plugins = [...(profile?.bundles ?? []), ...pluginEntries.flatMap(({ name }) => name ?? [])].map(String)
  const isKnown = (plugin: string): boolean => plugin.startsWith('@deepseek-ai/') || plugin.startsWith(PACKAGE_NAME)
  return {
    names: [...BUILT_IN_PROVIDERS, ...providerMaps.filter(isPlain).flatMap((providerMap) => Object.keys(providerMap))],
    isComplete: settings !== undefined && [...configs, ...providerMaps].every(isPlain) && plugins.every(isKnown),
  }
}
