// Processes one tool result: the core makes the decision, and a worker is called if the core requests one.
import type { Conversation, OffloadDecider, OffloadDecision, ToolResultInput } from '../../binding.cjs'
import { toJson } from '../../index.js'
import { extractOriginalText, isAllText, type ToolCallInput } from '../host/results.js'
import type { Agent, PostDecision, ToolResult } from '../host/types.js'
import type { WorkerHost } from '../host/worker.js'
import type { OffloadEligibility } from '../runtime/eligibility.js'
import type { SessionTracker } from '../runtime/session-tracker.js'
import { encodeText } from '../shared/text.js'
import type { WorkerPool, WorkerRun } from './workers.js'

/** A longer text always exceeds the core's size limit, so it is not encoded. */
const MAX_CHARS = 64 * 2 ** 20

export interface ResultPathDependencies {
  sessionTracker: SessionTracker
  decider: OffloadDecider
  eligibility: OffloadEligibility
  host: WorkerHost
  workers: WorkerPool
}

/** A tool result that has not been sent to the model yet. */
export interface PendingResult {
  agent: Agent
  call: ToolCallInput
  result: ToolResult
  /** The decision of the inner `tools/post-execute` listeners. */
  accepted: PostDecision
  signal: AbortSignal
}

/** The outcome of processing a result. */
export interface ProcessedResult {
  decision: OffloadDecision
  inputBytes: number
  run?: WorkerRun
  /** The duration of the pause that the worker's failure has started. */
  pauseMs?: number
}

/** Returns the core's decision for `result`. Calls `onWorkerStart` when a worker starts, since a run may be slow. */
export async function processResult(
  dependencies: ResultPathDependencies,
  result: PendingResult,
  onWorkerStart: (pending: ProcessedResult) => void,
): Promise<ProcessedResult> {
  const { agent, call, signal } = result
  const conversation = await dependencies.sessionTracker.getConversation(agent.session)
  const resultInput = await buildResultInput(dependencies, result, conversation)
  const initial = {
    decision: await dependencies.decider.decideResult(conversation, resultInput),
    inputBytes: resultInput.visibleBytes,
  }
  const { question: workerRequest } = initial.decision
  if (!workerRequest) return initial

  const run = await dependencies.workers.sendRequest(workerRequest, {
    agent,
    name: call.tool,
    signal,
    onStart: () => onWorkerStart(initial),
  })
  const decision = await submitResponse(run)
  return { ...initial, decision, run, pauseMs: dependencies.workers.updateHealth(run, decision.rejection) }
}

async function buildResultInput(
  { eligibility, host }: ResultPathDependencies,
  { agent, call, result, accepted }: PendingResult,
  conversation: Conversation,
): Promise<ToolResultInput> {
  const { visible, overflow } = extractOriginalText(call.tool, result, accepted)
  const isTooLong = visible.length + overflow.length > MAX_CHARS
  const original = await encodeText(isTooLong ? '' : visible + overflow)
  return {
    call: toJson(call),
    original,
    visibleBytes: isTooLong
      ? visible.length + overflow.length
      : overflow
        ? Buffer.byteLength(visible)
        : original.length,
    isError: result.isError,
    isText: isAllText(accepted.content ?? result.content, result.value),
    canRecall: eligibility.canRecall(agent),
    isSwitchedOff: await eligibility.isSwitchedOff(agent.session, conversation),
    flashModel: await host.findFlashModel(agent),
  }
}

/** Submits `outcome` to the core. A user abort or a concurrency limit is not a failure: the result stays unmodified. */
function submitResponse({ request: { hearing: pendingDecision }, outcome }: WorkerRun): Promise<OffloadDecision> {
  if (outcome.kind === 'completed') return pendingDecision.submitResponse(outcome.text)
  if (outcome.kind === 'aborted' || outcome.kind === 'concurrency-limit') return pendingDecision.submitResponse()
  return pendingDecision.submitResponse(
    undefined,
    outcome.kind === 'worker-paused' ? outcome.kind : `worker ${outcome.kind}`,
  )
}
