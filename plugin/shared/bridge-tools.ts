// Names the bridge tools and normalizes their arguments, accepting the variants that models produce in practice. The
// web client uses this too.
import { isMapping, parseJsonOrText } from './values.js'

export const SEARCH_TOOL = 'lean_search'
export const CALL_TOOL = 'lean_call'
export const BRIDGE_TOOLS = [SEARCH_TOOL, CALL_TOOL]

/**
 * Removes the null values of `args`, applies `parseText` to a string at `key`, and adds `defaults`. Models send `null`
 * for an omitted key, and often send a list or an object as a JSON string.
 */
function normalizeArguments(args: unknown, key: string, parseText: (text: string) => unknown, defaults = {}): unknown {
  if (!isMapping(args)) return args
  const nonNullArguments = Object.fromEntries(Object.entries(args).filter(([, value]) => value !== null))
  if (typeof nonNullArguments[key] === 'string') nonNullArguments[key] = parseText(nonNullArguments[key])
  return { ...defaults, ...nonNullArguments }
}

function parseNameList(text: string): unknown[] {
  const value = parseJsonOrText(text)
  return Array.isArray(value) ? value : text.split(/[\s,，'"[\]]+/).filter(Boolean)
}

/**
 * Normalizes the `args` of `lean_search`. A lookup has no side effects, so any unambiguous form is accepted: the query
 * alone or as a list, `name` for `names`, and keys of other search tools such as `limit`, which are ignored.
 */
export function normalizeSearchArguments(args: unknown): unknown {
  if (typeof args === 'string') return { query: args }
  if (!isMapping(args)) return args
  const query = Array.isArray(args.query) ? args.query.join(' ') : (args.query ?? null)
  const names = args.names ?? args.name ?? null
  return normalizeArguments(query === null && names === null ? args : { query, names }, 'names', parseNameList)
}

/** Normalizes the `args` of `lean_call`. Parses `arguments` if it is a JSON string, and defaults it to `{}`. */
export const normalizeCallArguments = (args: unknown): unknown =>
  normalizeArguments(args, 'arguments', (text) => (text.trim() ? (parseJsonOrText(text) ?? {}) : {}), { arguments: {} })
