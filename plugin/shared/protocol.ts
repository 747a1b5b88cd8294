// The requests that the web app's page sends to the plugin, and their responses. Client and server both import this.
import type { Omission as CoreCut, CostUnit, UsageSummary } from '../../binding.cjs'
import type { EntryId } from './entry-ids.js'

/** A worker that is temporarily paused after repeated failures. */
export interface WorkerPause {
  model: string
  /** The end of the pause, in milliseconds since the Unix epoch. */
  until: number
  cause: string
}

/** An error that disables the plugin or one of its features. */
export type PluginProblem =
  { kind: 'core'; cause: string } | { kind: 'config'; row: EntryId; cause: string } | ({ kind: 'pause' } & WorkerPause)

export interface ConversationStatus {
  problems: PluginProblem[]
  /** The warnings about less severe errors, as they were printed. */
  notices: string[]
  /** Whether results are shrunk and steps folded. `unavailable` means that both are disabled in all conversations. */
  switch: 'on' | 'off' | 'unavailable'
  /** A subagent has no separate switch. */
  isSubagent?: boolean
  /** The metrics of `/offload`, or null without the core. `contexts` has actual and baseline request sizes. */
  figures: { unit: CostUnit; total: UsageSummary; contexts: ContextSample[] } | null
  /** Changes whenever the response of `cuts` changes. */
  cutsVersion: string
}

/** The number of a request, its size, and its size without the plugin. */
export type ContextSample = [request: number, tokens: number, stockTokens: number]

export interface WebOmission extends CoreCut {
  /** Set for a fold. The web app identifies the fold's UI row by this id. */
  compactionId?: string
}

export const PRICE_KEYS = ['currency', 'input', 'cachedInput', 'output', 'workerInput', 'workerOutput'] as const

export type PriceKey = (typeof PRICE_KEYS)[number]

/** The values that the settings card can change. */
export interface SettingsChoices {
  enabled: boolean
  repeats: boolean
  fold: boolean
  /** Null disables the worker. If both `provider` and `model` are null, the plugin selects them. */
  worker: { provider: string | null; model: string | null } | null
  /** Whether each MCP server's results may become excerpts. Null if that applies to only some of its tools. */
  servers: Record<string, boolean | null>
  /** A non-numeric price stays a string, so that config validation can quote it in its error. */
  prices: Partial<Record<PriceKey, string | number | null>>
  schemas: boolean
  pin: string[]
}

/** The reason why the settings card cannot change a plugin entry's config. */
export type SettingsLock = { kind: 'absent' | 'overlaid' } | { kind: 'wrong' | 'unreadable'; cause: string }

export interface PluginSettings {
  choices: SettingsChoices
  /** `file` is the patch file to which a change would be saved. */
  rows: Record<EntryId, { file: string; lock: SettingsLock | null }>
  providers: { id: string; name: string; models: { id: string; name: string }[] }[]
  mcpTools: string[]
}

/** The metrics of the `report` command. */
export interface SavingsHistory {
  unit: CostUnit
  total: UsageSummary
  conversations: number
  /** The net saving of each day that has entries. */
  days: { day: string; saved: number }[]
}

export interface Endpoints {
  status(payload: { session: string }): ConversationStatus
  cuts(payload: { session: string }): WebOmission[]
  /** Returns the text blocks that the model received for the omission at `seq`. */
  seen(payload: { session: string; seq: number }): string[]
  /** Returns the full name of the tool that `lean_call` would run for `name`. */
  tool(payload: { name: string }): string | null
  settings(payload: object): PluginSettings
  /** Saves `changes`, which has only the modified choices. `isLive` is false if the harness has not applied them. */
  save(changes: Partial<SettingsChoices>): { isLive: boolean }
  /** Returns null if the ledger is disabled. */
  history(payload: object): SavingsHistory | null
}

export type Endpoint = keyof Endpoints

export type EndpointResponse<Value = unknown> = { value: Value } | { fault: string }

export const CHANNELS = [
  { name: 'tool-offload', endpoints: ['status', 'cuts', 'seen', 'tool'], isPrivileged: false },
  { name: 'tool-offload-settings', endpoints: ['settings', 'save', 'history'], isPrivileged: true },
] as const
