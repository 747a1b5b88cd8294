// Edits single keys in the text of a `cordis.patch.yml`. Preserves its other keys, comments and `!!js` expressions.
import { isDeepStrictEqual } from 'node:util'
import type { EntryId } from '../shared/entry-ids.js'
import { type Document, isCollection, isNode, isScalar, isSeq, parseDocument, type YAMLSeq } from '../shared/yaml.js'
import { parsePatch, resolveEntry, stripBom } from './patch.js'

type KeyPath = (string | number)[]

/**
 * A key path in a plugin entry's config, and its new value. No key is deleted, since that would delete its comments.
 */
export type ConfigEdit = [keys: string[], value: unknown]

/** Returns a copy of `data` with `value` at the given key path. */
export function copyWithValue(data: unknown, [key, ...rest]: KeyPath, value: unknown): unknown {
  if (key === undefined) return value
  const member = copyWithValue((data as Record<string, unknown> | null | undefined)?.[key], rest, value)
  return Array.isArray(data) ? data.with(key as number, member) : { ...(data as object), [key]: member }
}

/** Returns `text` with `edits` applied to the config of the plugin entry `id`. Adds a patch entry if there is none. */
export function editPatch(file: string, text: string, id: EntryId, edits: ConfigEdit[]): string {
  const document = parseDocument(stripBom(text))
  const patch = parsePatch(file, text)
  let path = resolveEntry(id, [patch]).configLocations.at(-1)?.path
  let expected: unknown = patch.entries
  if (!path) {
    const entries = document.contents as YAMLSeq
    // An empty `[]` becomes a block sequence.
    if (entries.items.length === 0) entries.flow = false
    entries.add(document.createNode({ id }))
    path = [patch.entries.length, 'config']
    expected = [...patch.entries, { id }]
  }
  for (const [keys, value] of edits) {
    setNodeValue(document, [...path, ...keys], value)
    expected = copyWithValue(expected, [...path, ...keys], value)
  }
  const editedText = document.toString({ lineWidth: 0, flowCollectionPadding: /[[{] \S/.test(text) })
  // An edit under an anchor would also change the aliases that refer to it.
  if (!isDeepStrictEqual(parsePatch(file, editedText).entries, expected)) {
    throw new Error(`${file} shares that setting through a YAML anchor, so change it there by hand`)
  }
  return text.includes('\r\n') ? editedText.replace(/\r?\n/g, '\r\n') : editedText
}

function setNodeValue(document: Document, path: KeyPath, value: unknown): void {
  const oldNode = document.getIn(path, true)
  const parentPath = path.slice(0, -1)
  if (!isCollection(document.getIn(parentPath, true))) setNodeValue(document, parentPath, {})
  if (isSeq(oldNode) && Array.isArray(value)) {
    // A retained item keeps its node, and therefore its comments.
    const findNode = (item: unknown) => oldNode.items.find((node) => isScalar(node) && node.value === item)
    oldNode.items = value.map((item) => findNode(item) ?? document.createNode(item))
    return
  }
  const node = document.createNode(value, { flow: Array.isArray(value) })
  if (isNode(oldNode)) Object.assign(node, { comment: oldNode.comment, commentBefore: oldNode.commentBefore })
  if (isScalar(oldNode) && oldNode.anchor) Object.assign(node, { anchor: oldNode.anchor })
  document.setIn(path, node)
}
