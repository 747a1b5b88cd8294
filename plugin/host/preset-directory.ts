// Before 0.1.7 a preset is a directory in the harness's home. This maintains one that copies the default preset.
import { createHash } from 'node:crypto'
import { readFile, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { updateFile } from '../shared/files.js'
import { listSourceIds, type PresetDefaults, type PresetInfo } from './preset-copy.js'

/** The file in a preset's directory that stores the digest of the composition written by the plugin. */
const DIGEST_FILE = '.follows-standard'

export interface DirectoryPresetService extends PresetDefaults {
  list(): Promise<{ id: string; path: string }[]>
  copy(from: string, id: string, name: string): Promise<void>
}

/**
 * Creates or updates the directory of `preset`. It remains after the plugin is removed, since conversations that used
 * the preset could not be resumed without it. It tracks the default preset across upgrades, until the user edits it.
 */
export async function syncPresetDirectory(presetService: DirectoryPresetService, preset: PresetInfo): Promise<void> {
  const { id, name, description } = preset
  const [sourceId = 'standard'] = listSourceIds(presetService, preset)
  const findPresetPath = async (presetId: string) =>
    (await presetService.list()).find((preset) => preset.id === presetId)?.path
  const computeDigest = (text: string) => createHash('sha256').update(text).digest('hex')
  const sourcePath = await findPresetPath(sourceId)
  const existingPath = await findPresetPath(id)
  if (!sourcePath) throw new Error(`the harness has no preset with the id ${sourceId}`)
  if (!existingPath) await presetService.copy(sourceId, id, name)
  const path = existingPath ?? ((await findPresetPath(id)) as string)
  const digestPath = join(dirname(path), DIGEST_FILE)
  const composition = await readFile(sourcePath, 'utf8')
  if (existingPath) {
    const storedDigest = await readFile(digestPath, 'utf8').catch(() => undefined)
    if (storedDigest === computeDigest(composition)) return
    const isEditedByUser = storedDigest !== computeDigest(await readFile(path, 'utf8'))
    if (isEditedByUser) return
    await updateFile(path, () => composition)
  } else {
    await writeFile(join(dirname(path), 'preset.yml'), JSON.stringify({ name, description }))
  }
  await writeFile(digestPath, computeDigest(composition))
}
