// The events that the plugin entries record. No event may contain tool content, arguments or user text.
import type { Model, RequestEvent, WriteRefusal } from '../../../binding.cjs'
import type { Usage } from '../../host/types.js'

interface EventFields {
  'offload.plugin_ready': {
    enabled: boolean
    mode: string
    allow: string[]
    deny: string[]
    minBytes: number
    minEstimatedTokens: number
    defaultWorker: string
    fallbackMode: string
  }
  /** `bytes` approximates the size that the model receives, after truncation by the harness. */
  'offload.skipped': { tool: string; reason: string; bytes: number }
  /** `worker` and `prompt` are null for native extraction. */
  'offload.started': {
    tool: string
    rule: string
    worker: string | null
    prompt: string | null
    inputBytes: number
    estimatedTokens: number
  }
  /** The saving is for this call, relative to the baseline harness's output, and excludes the worker's cost. */
  'offload.completed': {
    tool: string
    kind: string
    worker: string | null
    model: string | null
    inputBytes: number
    outputBytes: number
    reduction: number
    outputTokens: number
    estimatedTokensSaved: number
    durationMs: number
  }
  /** A worker's token usage, for any outcome. `estimated` is set when the provider reported no usage. */
  'offload.worker_usage': Usage & {
    tool: string
    worker: string
    onParentModel: boolean
    estimated: boolean
    model: Model
    workerModel: Model
  }
  /** The worker responded that the task requires the full result. */
  'offload.kept_whole': { tool: string; worker: string; durationMs: number }
  'offload.worker_failed': { tool: string; worker: string; kind: string; detail: string; durationMs: number }
  'offload.output_rejected': {
    tool: string
    worker: string
    reason: string
    inputBytes: number
    outputBytes: number
    durationMs: number
  }
  'offload.worker_paused': { worker: string; pauseMs: number }
  'offload.fallback': { tool: string; mode: string }
  'offload.pipeline_failed': { tool: string; error: string }
  /** The model recalled omitted text from a result of `tool`, or from folded steps if `tool` is empty. */
  'offload.recalled': {
    tool: string
    by: 'lines' | 'pattern' | 'query' | 'whole' | 'reread'
    tokens: number
  }
  'offload.write_refused': { tool: string; reason: WriteRefusal['reason'] }
  'offload.folded': { spans: number; steps: number; durationMs: number }
  'offload.fold_failed': Record<never, never>
  /** The schemas of one model request. `tokensAfter` includes the two bridge tools and the catalog. */
  'lean.projected': { tools: number; deferred: number; tokensBefore: number; tokensAfter: number }
  /** `tokens` is the size of the returned definitions. */
  'lean.lookup': { results: number; tokens: number }
  /** A refused call: the tool's definition was not in the context, or the arguments were invalid. */
  'lean.refused': { tool: string; reason: 'unseen' | 'invalid'; tokens: number }
  /** A conversation called an MCP tool for the first time. Familiar tools are selected from these events. */
  'lean.used': { tool: string }
  /** The set of familiar tools changed to `tools`. */
  'lean.familiar': { tools: string[] }
  /** One request to the agent's model, and the plugin's saving or cost for that request. */
  'model.request': RequestEvent
}

export type TelemetryEvent = { [Name in keyof EventFields]: { event: Name } & EventFields[Name] }[keyof EventFields]

/** An event as stored in the ledger. `time` is in milliseconds since the Unix epoch. */
export type LedgerEntry = TelemetryEvent & { v: number; time: number; session?: string }
