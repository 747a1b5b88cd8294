// From 0.1.7 a preset exists only while the plugin entry that registers it is loaded, and a conversation cannot resume
// without its preset. This adds an entry to the profile that registers Lean mode even after the plugin is removed.
import { readFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { updateFile } from '../shared/files.js'
import { name as ENTRY_ID, type PresetInfo } from './preset-copy.js'
import type { Context } from './types.js'

const MODULE_FILE = `${ENTRY_ID}.mjs`
const ENTRY_COMMENT = ` Lets Lean mode conversations go on without @yadsh/dsh-tool-offload. See ${MODULE_FILE}.`

export async function persistPresetEntry(ctx: Context, preset: PresetInfo): Promise<void> {
  const patchPath = ctx.get<{ patchPath?: string }>('profileContext')?.patchPath
  if (!patchPath) throw new Error('this harness does not say where its profile is')
  // This path resolves correctly both from `dist/host/` and from the bundle in `dist/rows/`.
  const source = await readFile(new URL('../host/preset-copy.js', import.meta.url), 'utf8')
  await updateFile(join(dirname(patchPath), MODULE_FILE), () => source)
  await updateFile(patchPath, (patch) =>
    patch.includes(MODULE_FILE) ? patch : addPresetEntry(patch, patchPath, preset),
  )
}

/** Returns `patch`, the text of `patchPath`, with an entry for `preset`. Preserves comments and `!!js` expressions. */
async function addPresetEntry(patch: string, patchPath: string, preset: PresetInfo): Promise<string> {
  // Imported lazily: the parser is needed only for this edit, and not at every boot.
  const { isSeq, parseDocument, YAMLSeq } = await import('../shared/yaml.js')
  const document = parseDocument(patch)
  const entries = document.contents ?? new YAMLSeq()
  if (document.errors.length > 0 || !isSeq(entries))
    throw new Error(`the profile's patch file ${patchPath} is not a YAML list`)
  const entry = document.createNode({ insert: [{ id: ENTRY_ID, name: `./${MODULE_FILE}`, config: preset }] })
  // An empty `[]` becomes a block sequence.
  if (entries.items.length === 0) entries.flow = false
  entries.items.push(Object.assign(entry, { commentBefore: ENTRY_COMMENT }) as never)
  return Object.assign(document, { contents: entries }).toString({ lineWidth: 0 })
}
