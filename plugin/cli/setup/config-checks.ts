// Validates the user's patch files, and the config of each plugin entry with that entry's parser.
import { resolve } from 'node:path'
import { CONFIG_PARSERS } from '../../config/parsers.js'
import { ConfigError } from '../../config/schema.js'
import { ENTRY_MODULES, isComputed, JS_TAG, type Patch, type ResolvedEntry, resolveEntry } from '../../host/patch.js'
import type { Profile } from '../../host/profiles.js'
import { readConfiguredProviders } from '../../host/providers.js'
import { ENTRY_IDS, type EntryId } from '../../shared/entry-ids.js'
import { getErrorMessage, isMapping } from '../../shared/values.js'
import { stringify } from '../../shared/yaml.js'
import { readText } from '../input.js'
import { createFindingFactory, type Finding } from './finding.js'
import { type ConfigOptions, listPatchFiles, readPatch } from './profiles.js'
import { type ConfigDiagnostic, collectDiagnostics } from './semantic-checks.js'
import { getStoreDirectory } from './settings.js'

const createFinding = createFindingFactory('config')

const isPluginEntryId = (id: unknown): id is EntryId => typeof id === 'string' && Object.hasOwn(ENTRY_MODULES, id)

/** Validates the config of `profiles`. Returns the findings and the configured store directories. */
export async function checkConfig(profiles: (Profile | undefined)[], options: ConfigOptions, hasBinary: boolean) {
  const findings: Finding[] = []
  const patches = new Map<string, Patch>()
  for (const file of new Set(profiles.flatMap((profile) => listPatchFiles(profile, options)))) {
    try {
      patches.set(file, await readPatch(file))
    } catch (error) {
      findings.push(createFinding('fail', `the harness will not boot: ${getErrorMessage(error)}`))
    }
  }
  findings.push(...[...patches.values()].flatMap(findIgnoredEntries))

  const stores = new Set<string>()
  for (const profile of profiles) {
    const layers = listPatchFiles(profile, options).map((file) => patches.get(file))
    if (!layers.every((layer) => layer !== undefined)) continue
    const providers = await readConfiguredProviders(profile, layers, readText)
    const validators = {
      'dsh-tool-offload': (config: unknown) =>
        collectDiagnostics(CONFIG_PARSERS['dsh-tool-offload'](config), config, providers),
      'lean-mode': (config: unknown): ConfigDiagnostic[] => {
        CONFIG_PARSERS['lean-mode'](config)
        return []
      },
    }
    for (const id of ENTRY_IDS) {
      const pluginEntry = resolveEntry(id, layers)
      findings.push(
        ...checkPluginEntry(profile ? `${id} in ${profile.name}` : id, pluginEntry, validators[id], hasBinary),
      )
      if (id === 'dsh-tool-offload' && !isComputed(pluginEntry, 'store.root'))
        stores.add(getStoreDirectory(pluginEntry))
    }
  }
  return { findings, stores: options.store === undefined ? [...stores] : [resolve(options.store)] }
}

/** Returns a finding for each of `entries` that targets this plugin but that the harness silently ignores. */
function findIgnoredEntries({ file, entries }: Patch): Finding[] {
  const createIgnoredFinding = (description: string, correctedEntries: unknown[]): Finding =>
    createFinding(
      'fail',
      `${file}: the harness ignores ${description}. Write this instead:`,
      stringify(correctedEntries, { customTags: [JS_TAG] }),
    )
  return entries.flatMap(({ override, ...entry }) => {
    const wrappedEntries = [override].flat().filter(isMapping)
    if (wrappedEntries.some(({ id }) => isPluginEntryId(id)))
      return createIgnoredFinding('"- override:"', wrappedEntries)
    const { id, name, ...changes } = entry
    const intendedId = Object.entries(ENTRY_MODULES).find(([, module]) => module === (id ?? name))?.[0]
    if (intendedId)
      return createIgnoredFinding('an entry that names the package and not the row', [{ id: intendedId, ...changes }])
    if (isPluginEntryId(id) && name && name !== ENTRY_MODULES[id])
      return createIgnoredFinding(`an entry with the name ${name}`, [{ id, ...changes }])
    return []
  })
}

/** Returns the findings for `pluginEntry`. `validateConfig` throws if the config is invalid. */
function checkPluginEntry(
  subject: string,
  pluginEntry: ResolvedEntry,
  validateConfig: (config: unknown) => ConfigDiagnostic[],
  hasBinary: boolean,
): Finding[] {
  if (pluginEntry.isDisabled) return [createFinding('warn', `${subject} is disabled`)]
  const [file, replacedFile] = pluginEntry.configLocations.map(({ file }) => file).toReversed()
  const warnings = [
    ...(replacedFile ? [`the config in ${file} replaces all of that in ${replacedFile}`] : []),
    ...(pluginEntry.unknownKeys.length > 0
      ? [`!!js is not run, so not checked: ${pluginEntry.unknownKeys.join(', ')}`]
      : []),
  ].map((warning) => createFinding('warn', `${subject}: ${warning}`))
  try {
    const diagnostics = validateConfig(pluginEntry.config).map(([status, message]) =>
      createFinding(status, `${subject}: ${message} (${file})`),
    )
    if (diagnostics.length > 0) return [...diagnostics, ...warnings]
    return [createFinding('ok', `${subject} ${file ? `is valid (${file})` : 'has the defaults'}`), ...warnings]
  } catch (error) {
    // Names and patterns are validated last, by the native binary.
    const isUnchecked = !hasBinary && (!(error instanceof ConfigError) || /valid patterns/.test(error.message))
    if (isUnchecked) return [createFinding('warn', `${subject} has valid keys; the rest needs the binary`), ...warnings]
    return [createFinding('fail', `${subject} is off: ${getErrorMessage(error)} (${file})`), ...warnings]
  }
}
