// Reads and saves the settings. They are stored in the user's patch files, which the harness watches and applies.
import { readFile } from 'node:fs/promises'
import { CONFIG_PARSERS } from '../config/parsers.js'
import { getPatchFiles, listAllToolNames, listModelProviders } from '../host/inventory.js'
import { isComputed, JsExpression, parsePatch, type ResolvedEntry, resolveEntry } from '../host/patch.js'
import { type ConfigEdit, copyWithValue, editPatch } from '../host/patch-edit.js'
import { updatePatchFiles } from '../host/reload.js'
import { isMcpTool } from '../host/tool-name.js'
import { ENTRY_IDS, type EntryId } from '../shared/entry-ids.js'
import { ignoreMissingFile } from '../shared/files.js'
import type { PluginSettings, SettingsChoices, SettingsLock } from '../shared/protocol.js'
import { getErrorMessage, toRecord } from '../shared/values.js'
import { buildChoices, buildEdits } from './choices.js'
import { getEntryConfig, type HarnessState } from './harness.js'

const EMPTY_PATCH = '[]\n'

/** The location of a plugin entry's config. `entry` is absent if the patch files cannot be read. */
interface ConfigSource {
  file: string
  lock: SettingsLock | null
  entry?: ResolvedEntry
}

export async function readSettings(harness: HarnessState): Promise<PluginSettings> {
  const mcpTools = listAllToolNames(harness.ctx).filter(isMcpTool)
  const resultEntry = getEntryConfig(harness, 'dsh-tool-offload')
  const schemaEntry = getEntryConfig(harness, 'lean-mode')
  const rows = ENTRY_IDS.map(async (id) => {
    const { file, lock } = await findConfigSource(harness, id)
    return [id, { file, lock }]
  })
  return {
    choices: buildChoices(resultEntry.config, schemaEntry.config, mcpTools),
    rows: Object.fromEntries(await Promise.all(rows)),
    providers: await listModelProviders(harness.ctx),
    mcpTools,
  }
}

let lastSave: Promise<unknown> = Promise.resolve()

/** Saves `changes`. Saves are serialized, since each edits the running config that results from the previous save. */
export function saveSettings(harness: HarnessState, changes: Partial<SettingsChoices>): Promise<{ isLive: boolean }> {
  const pendingSave = lastSave.then(() => applyChanges(harness, changes))
  lastSave = pendingSave.catch(() => undefined)
  return pendingSave
}

async function applyChanges(harness: HarnessState, changes: Partial<SettingsChoices>): Promise<{ isLive: boolean }> {
  const edits = buildEdits(changes, getEntryConfig(harness, 'dsh-tool-offload').config, listAllToolNames(harness.ctx))
  const ids = ENTRY_IDS.filter((id) => edits[id].length > 0)
  // The edits of both plugin entries are validated before either is written.
  const plans = await Promise.all(ids.map((id) => planEdits(harness, id, edits[id])))
  const createTransform = (file: string) => (text: string) =>
    plans
      .filter((plan) => plan.file === file)
      .reduce((editedText, { id }) => editPatch(file, editedText, id, edits[id]), text || EMPTY_PATCH)
  const isLive = (): boolean =>
    plans.every(
      ({ id, input }) => harness.pluginStatuses.has(id) && matchesConfig(input, harness.pluginStatuses.get(id)?.input),
    )
  return {
    isLive: await updatePatchFiles(
      harness.ctx,
      new Map(plans.map(({ file }) => [file, createTransform(file)])),
      isLive,
    ),
  }
}

/** Returns the file to edit and the resulting config of the plugin entry `id`. Throws if `edits` are not allowed. */
async function planEdits(harness: HarnessState, id: EntryId, edits: ConfigEdit[]) {
  const { file, lock, entry } = await findConfigSource(harness, id)
  if (lock || !entry) throw new Error(`${id} cannot be changed from here: ${describeLock(lock as SettingsLock, file)}`)
  const computedKey = edits.map(([keys]) => keys.join('.')).find((key) => isComputed(entry, key))
  if (computedKey) throw new Error(`${computedKey} is a !!js expression in ${file}, so change it there by hand`)
  const input = edits.reduce(
    (config, [keys, value]) => copyWithValue(config, keys, value),
    harness.pluginStatuses.get(id)?.input,
  )
  CONFIG_PARSERS[id](input)
  return { id, file, input }
}

function describeLock(lock: SettingsLock, file: string): string {
  if ('cause' in lock) return lock.cause
  return lock.kind === 'absent' ? 'the row is not loaded' : `the harness runs another config than that in ${file}`
}

async function findConfigSource(harness: HarnessState, id: EntryId): Promise<ConfigSource> {
  const files = getPatchFiles(harness.ctx)
  const readPatch = async (file: string) =>
    parsePatch(file, (await readFile(file, 'utf8').catch(ignoreMissingFile)) ?? EMPTY_PATCH)
  let entry: ResolvedEntry
  try {
    entry = resolveEntry(id, await Promise.all(files.map(readPatch)))
  } catch (error) {
    return { file: files[0], lock: { kind: 'unreadable', cause: getErrorMessage(error) } }
  }
  const { file = files[0], config = {} } = entry.configLocations.at(-1) ?? {}
  return { file, entry, lock: findLock(harness, id, config) }
}

function findLock(harness: HarnessState, id: EntryId, writtenConfig: unknown): SettingsLock | null {
  const pluginStatus = harness.pluginStatuses.get(id)
  if (!pluginStatus) return { kind: 'absent' }
  // An overlay from `--patch` replaces the entire config of the files, so editing them would have no effect.
  if (!matchesConfig(writtenConfig, pluginStatus.input)) return { kind: 'overlaid' }
  const { errorMessage } = getEntryConfig(harness, id)
  return errorMessage === undefined ? null : { kind: 'wrong', cause: errorMessage }
}

/**
 * Returns whether `runningConfig` could result from `writtenConfig`. A `!!js` expression matches any value.
 */
function matchesConfig(writtenConfig: unknown, runningConfig: unknown): boolean {
  if (writtenConfig instanceof JsExpression) return true
  const isScalar = (value: unknown): boolean => value != null && typeof value !== 'object'
  if (isScalar(writtenConfig) || isScalar(runningConfig)) return writtenConfig === runningConfig
  const writtenFields = toRecord(writtenConfig)
  const runningFields = toRecord(runningConfig)
  return Object.keys({ ...writtenFields, ...runningFields }).every((key) =>
    matchesConfig(writtenFields[key], runningFields[key]),
  )
}
