import type * as binding from './binding.cjs'

export interface Tool {
  name: string
  description: string
  parameters: object
}

export interface LeanOptions {
  /** `auto` (default), `contract`, `compact` or `deferred`. */
  level?: string
  /** The token budget of level `auto` for the tools that match `include`. Default 3,000. */
  budgetTokens?: number
  /** Patterns of the tools to shrink. Default `['mcp__*']`. */
  include?: string[]
  /** Patterns of the tools that stay declared. */
  pin?: string[]
  /** The names of the tools that stay declared, in compact form, when their server is deferred. */
  familiar?: string[]
  /** `shape` and `catalog` are the config keys of the same names in the `lean-mode` plugin entry. */
  shape?: boolean
  catalog?: boolean
}

export interface LeanTools {
  tools: Tool[]
  catalog: string
  /** The names of the tools that are declared in a shorter form. */
  shrunk: string[]
  /** The names of the tools that appear only in the catalog. */
  deferred: string[]
  /** The estimated token counts before and after shrinking, for all tools and the catalog. */
  tokensBefore: number
  tokensAfter: number
}

export interface ExtractOptions {
  /** The tool that returned the text. */
  tool: string
  arguments?: object
  /** The user's request. */
  task: string
  /**
   * The assistant's current goal as plain lines, oldest first: its recent search patterns, the stack frames and
   * `file:line` references that it has received, and its latest message. Definitions that these name rank first.
   */
  intent?: string
  /** The fraction of the bytes to keep, including markers. Default 0.25. */
  keep?: number
  /** The ID to write in the excerpt header, for a caller that stores the original. */
  id?: string
}

export interface Excerpt {
  text: string
  /** `code`, `search`, `log`, `json`, `prose` or `diff`. */
  kind: string
  /**
   * Whether lexical matching rules out an answer in the omitted text: every term of `task` was found, and every
   * occurrence is included. Never true for code, searches, comparisons, counts or tasks that need the full text.
   */
  confident: boolean
  /** The limit that the text exceeds, if any. `kind` is then `unread`. */
  limit?: string
}

/** Returns the native addon, loaded lazily so that a missing binary cannot fail an import. Not a stable interface. */
export function native(): typeof binding

/** Serializes `value` as JSON that the addon accepts. Not a stable interface. */
export function toJson(value: unknown): string

/** Serializes `tools` as UTF-8 JSON Lines for the addon. Not a stable interface. */
export function toLines(tools: readonly object[]): Uint8Array

/**
 * Returns the parts of `text` that are relevant to `options.task`, verbatim, with a marker at each gap. If the header
 * does not fit within `options.keep`, one marker replaces the entire text. Returns `text` unchanged if that marker does
 * not fit either, if `text` is already an excerpt, or if it exceeds a limit.
 */
export function extract(text: string, options: ExtractOptions): Excerpt

/** Estimates the token count of `text` under DeepSeek's tokenizer. */
export function estimateTokens(text: string): number

/** Returns the declarations for `tools`, with `lean_search` and `lean_call` if needed, and the `tools:catalog` text. */
export function leanTools(tools: Tool[], options?: LeanOptions): LeanTools

/** Returns up to `limit` of the `tools` that match `query`, in descending order of relevance. */
export function searchTools(tools: Tool[], query: string, limit: number): { name: string }[]

/** Validates `args` against the original schema of `tool`. */
export function checkArguments(tool: Tool, args: unknown): { valid: boolean; message?: string }
