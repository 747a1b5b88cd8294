// Reads a `cordis.patch.yml` as the harness does, except that `!!js` expressions are never run.

import type { EntryId } from '../shared/entry-ids.js'
import { getErrorMessage, isMapping } from '../shared/values.js'
import { parse } from '../shared/yaml.js'

export const PACKAGE_NAME = '@yadsh/dsh-tool-offload'

/** The module name of each plugin entry, by entry id. */
export const ENTRY_MODULES = { 'dsh-tool-offload': PACKAGE_NAME, 'lean-mode': `${PACKAGE_NAME}/lean` }

/** A `!!js` expression, whose value only the running harness can evaluate. */
export class JsExpression {
  constructor(readonly source: string) {}
}

export const JS_TAG = {
  tag: 'tag:yaml.org,2002:js',
  resolve: (source: string) => new JsExpression(source),
  identify: (value: unknown) => value instanceof JsExpression,
  stringify: ({ value }: { value?: unknown }) => JSON.stringify((value as JsExpression).source),
}

type PatchEntry = Record<string, unknown>

export interface Patch {
  file: string
  entries: PatchEntry[]
}

/** One plugin entry after all patches have been applied. */
export interface ResolvedEntry {
  config: unknown
  /** The keys of `config` that were `!!js` expressions. */
  unknownKeys: string[]
  isDisabled: boolean
  /** Each location that sets the entry's config: the file, and the key path in it. Only the last takes effect. */
  configLocations: { file: string; path: (string | number)[]; config: unknown }[]
}

export const stripBom = (text: string): string => text.replace(/^\uFEFF/, '')

/** Parses `text`, the contents of `file`. Throws if it would prevent the harness from booting. */
export function parsePatch(file: string, text: string): Patch {
  let entries: unknown
  try {
    entries = parse(stripBom(text), { customTags: [JS_TAG], logLevel: 'error' })
  } catch (error) {
    throw new Error(`${file} is not valid YAML: ${getErrorMessage(error).split(/:?\n/)[0]}`)
  }
  if (!Array.isArray(entries) || !entries.every(isMapping)) {
    throw new Error(`${file} must be a list of mappings, or [] for none`)
  }
  return { file, entries }
}

/** Returns `value` without its expressions, and the dotted paths of the removed expressions. */
function removeExpressions(value: unknown, path = 'config'): { staticValue: unknown; unknownKeys: string[] } {
  if (value instanceof JsExpression) return { staticValue: undefined, unknownKeys: [path] }
  if (typeof value !== 'object' || value === null) return { staticValue: value, unknownKeys: [] }
  const members = Object.entries(value).map(([key, member]) => ({
    key,
    ...removeExpressions(member, `${path}.${key}`),
  }))
  const retainedMembers = members
    .filter(({ staticValue }) => staticValue !== undefined)
    .map(({ key, staticValue }) => [key, staticValue] as const)
  return {
    staticValue: Array.isArray(value)
      ? retainedMembers.map(([, staticValue]) => staticValue)
      : Object.fromEntries(retainedMembers),
    unknownKeys: members.flatMap(({ unknownKeys }) => unknownKeys),
  }
}

/**
 * Applies `patches` to the plugin entry `id`. The merge is shallow, so a later `config` fully replaces an earlier one.
 */
export function resolveEntry(id: EntryId, patches: Patch[]): ResolvedEntry {
  let mergedEntry: PatchEntry = { name: ENTRY_MODULES[id] }
  const configLocations: ResolvedEntry['configLocations'] = []
  for (const { file, entries } of patches) {
    for (const [index, entry] of entries.entries()) {
      const targetsEntry = entry.id === id && (!entry.name || entry.name === mergedEntry.name)
      const insertedEntries = [entry.insert].flat()
      const insertIndex = insertedEntries.findIndex(
        (insertedEntry) => isMapping(insertedEntry) && insertedEntry.id === id,
      )
      const overrides = (insertedEntries[insertIndex] as PatchEntry | undefined) ?? (targetsEntry ? entry : {})
      const path = insertIndex < 0 ? [index, 'config'] : [index, 'insert', insertIndex, 'config']
      mergedEntry = { ...mergedEntry, ...overrides }
      if ('config' in overrides) configLocations.push({ file, path, config: overrides.config })
    }
  }
  const { staticValue: config, unknownKeys } = removeExpressions(mergedEntry.config)
  return { config, unknownKeys, isDisabled: mergedEntry.disabled === true, configLocations }
}

/** Returns whether `key`, one of its ancestors or one of its descendants is an expression. */
export const isComputed = ({ unknownKeys }: ResolvedEntry, key: string): boolean =>
  unknownKeys.some((path) => `config.${key}.`.startsWith(`${path}.`) || path.startsWith(`config.${key}.`))
