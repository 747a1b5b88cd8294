// Converts the outcome of one result to ledger events.
import { estimateTokens } from '../../index.js'
import type { TelemetryEvent } from '../runtime/telemetry/events.js'
import type { ProcessedResult } from './result-path.js'
import type { WorkerRun } from './workers.js'

export function buildStartEvent(
  tool: string,
  { decision: { rule, question: workerRequest, stockTokens }, inputBytes }: ProcessedResult,
): TelemetryEvent {
  const worker = workerRequest?.worker ?? null
  const prompt = workerRequest?.profile ?? null
  return { event: 'offload.started', tool, rule, worker, prompt, inputBytes, estimatedTokens: stockTokens }
}

/** Yields the events for `processed`, except a worker's start event, which has already been recorded. */
export function* generateResultEvents(
  tool: string,
  processed: ProcessedResult,
  durationMs: number,
  fallbackMode: string,
): Generator<TelemetryEvent> {
  const { decision, inputBytes, run, pauseMs } = processed
  const { replacement, stockBytes, stockTokens } = decision
  const worker = run?.request.worker ?? null
  const workerSkipReason =
    run?.outcome.kind === 'worker-paused' || run?.outcome.kind === 'concurrency-limit' ? run.outcome.kind : undefined
  const skipReason = run ? workerSkipReason : decision.reason

  if (skipReason) yield { event: 'offload.skipped', tool, reason: skipReason, bytes: stockBytes }
  else if (run) yield* generateWorkerEvents(tool, processed, run, durationMs)
  else yield buildStartEvent(tool, processed)
  if (worker !== null && pauseMs !== undefined) yield { event: 'offload.worker_paused', worker, pauseMs }

  // A fallback's excerpt is not counted as a success: the model is likely to recall the original.
  if (decision.hasFallenBack) yield { event: 'offload.fallback', tool, mode: fallbackMode }
  else if (replacement) {
    const outputBytes = Buffer.byteLength(replacement.text)
    yield {
      event: 'offload.completed',
      tool,
      kind: replacement.kind,
      worker,
      model: run?.request.model.name ?? null,
      inputBytes,
      outputBytes,
      reduction: Number((1 - outputBytes / inputBytes).toFixed(4)),
      outputTokens: replacement.tokens,
      estimatedTokensSaved: stockTokens - replacement.tokens,
      durationMs,
    }
  }
}

function* generateWorkerEvents(
  tool: string,
  { decision, inputBytes }: ProcessedResult,
  run: WorkerRun,
  durationMs: number,
): Generator<TelemetryEvent> {
  const { request: workerRequest, outcome, parentModel: model } = run
  const { worker, model: workerModel } = workerRequest
  const responseText = outcome.kind === 'completed' ? outcome.text : ''
  const failure = 'detail' in outcome ? outcome : undefined
  if (failure)
    yield { event: 'offload.worker_failed', tool, worker, kind: failure.kind, detail: failure.detail, durationMs }

  // A worker that reports no usage, for example after a timeout, is assumed to have read its full request.
  if (outcome.usage || !(failure?.detail === 'not-started' || failure?.detail === 'error')) {
    const estimateUsage = () => ({
      inputTokens: estimateTokens(workerRequest.system + workerRequest.prompt),
      outputTokens: estimateTokens(responseText),
      cacheReadTokens: 0,
    })
    const { inputTokens, outputTokens, cacheReadTokens } = outcome.usage ?? estimateUsage()
    const onParentModel = model.provider === workerModel.provider && model.name === workerModel.name
    const usage = { inputTokens, outputTokens, cacheReadTokens, estimated: !outcome.usage }
    yield { event: 'offload.worker_usage', tool, worker, onParentModel, model, workerModel, ...usage }
  }
  if (decision.rejection) {
    const sizes = { inputBytes, outputBytes: Buffer.byteLength(responseText) }
    yield { event: 'offload.output_rejected', tool, worker, reason: decision.rejection, ...sizes, durationMs }
  } else if (outcome.kind === 'completed' && decision.reason) {
    yield { event: 'offload.kept_whole', tool, worker, durationMs }
  }
}
