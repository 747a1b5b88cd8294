// Runs workers within their concurrency limits and timeout, and pauses a worker that fails repeatedly.
import type { Model, WorkerRequest } from '../../binding.cjs'
import type { Config, WorkerConfig } from '../config/offload.js'
import { getModelRoute } from '../host/session.js'
import type { Agent, Usage } from '../host/types.js'
import { type WorkerHost, WorkerUnavailableError } from '../host/worker.js'
import type { WorkerPause } from '../shared/protocol.js'
import { getErrorMessage } from '../shared/values.js'
import type { Notify } from '../shared/warnings.js'

const FAILURES_BEFORE_PAUSE = 3
const INITIAL_PAUSE_MS = 60_000
const MAX_PAUSE_MS = 15 * 60_000
const MAX_ERROR_CHARACTERS = 300

export type WorkerOutcome = { usage?: Usage } & (
  | { kind: 'completed'; text: string }
  /** The worker was not started. */
  | { kind: 'worker-paused' | 'concurrency-limit' }
  /** `detail` is a fixed code. `cause` may quote the request, so it is only shown to the user and never recorded. */
  | { kind: 'aborted' | 'timeout' | 'unavailable' | 'failed'; detail: string; cause: string }
)

/** One request to a worker, and its outcome. */
export interface WorkerRun {
  request: WorkerRequest
  /** The model of the calling agent. */
  parentModel: Model
  outcome: WorkerOutcome
  /** The worker's success count when this run started. */
  successCount: number
}

/** The tool call whose result is sent to a worker. */
interface WorkerCaller {
  agent: Agent
  name: string
  signal: AbortSignal
  onStart(): void
}

interface WorkerHealth {
  successCount: number
  /** The number of failures since the last success. */
  failureCount: number
  pausedUntil: number
  /** The most recent pause, with the error that started it. */
  pause?: WorkerPause
}

export class WorkerPool {
  readonly #config: Config
  readonly #host: WorkerHost
  readonly #notify: Notify
  readonly #activeRuns = new Map<AbortController, Agent>()
  readonly #healthByWorker = new Map<string, WorkerHealth>()

  constructor(config: Config, host: WorkerHost, notify: Notify) {
    this.#config = config
    this.#host = host
    this.#notify = notify
  }

  /** Sends `request` to its worker, unless the worker is paused or no slot is free. Never rejects, and never queues. */
  async sendRequest(request: WorkerRequest, { agent, name, signal, onStart }: WorkerCaller): Promise<WorkerRun> {
    const { successCount } = this.#getHealth(request)
    const { provider = '', model = '' } = getModelRoute(agent)
    const skipReason = this.#findSkipReason(request, agent)
    if (!skipReason) onStart()
    const outcome = skipReason
      ? { kind: skipReason }
      : await this.#runWorker(request, agent, `dsh-tool-offload:${name}`, signal)
    return { request, parentModel: { provider, name: model }, outcome, successCount }
  }

  #findSkipReason(request: WorkerRequest, parent: Agent): 'worker-paused' | 'concurrency-limit' | undefined {
    if (Date.now() < this.#getHealth(request).pausedUntil) return 'worker-paused'
    const { maxWorkersGlobal, maxWorkersPerAgent } = this.#config.concurrency
    const agentRuns = [...this.#activeRuns.values()].filter((agent) => agent === parent)
    return this.#activeRuns.size >= maxWorkersGlobal || agentRuns.length >= maxWorkersPerAgent
      ? 'concurrency-limit'
      : undefined
  }

  /** Runs the worker. Reserves its slot before the first `await`, so that no concurrent run can take the slot. */
  async #runWorker(
    { worker, model, system, prompt }: WorkerRequest,
    parent: Agent,
    label: string,
    turnSignal: AbortSignal,
  ): Promise<WorkerOutcome> {
    const { timeoutMs, maxTokens, subagentProvider: runner } = this.#config.workers[worker] as WorkerConfig
    const abortController = new AbortController()
    const cancel = (): void => abortController.abort()
    let hasTimedOut = false
    const timer = setTimeout(() => {
      hasTimedOut = true
      cancel()
    }, timeoutMs)
    this.#activeRuns.set(abortController, parent)
    turnSignal.addEventListener('abort', cancel)
    try {
      turnSignal.throwIfAborted()
      const route = { provider: model.provider, model: model.name }
      // The race enforces the timeout even if the host ignores the signal.
      const response = await Promise.race([
        this.#host.sendRequest({
          label,
          system,
          prompt,
          parent,
          route,
          maxTokens,
          runner,
          signal: abortController.signal,
        }),
        new Promise<never>((_, reject) => abortController.signal.addEventListener('abort', reject)),
      ])
      abortController.signal.throwIfAborted()
      const { stopReason, text, usage, diagnostic = stopReason } = response
      return stopReason === 'completed'
        ? { kind: 'completed', text, usage }
        : { kind: 'failed', detail: stopReason, cause: diagnostic, usage }
    } catch (error) {
      if (hasTimedOut) return { kind: 'timeout', detail: 'timeout', cause: `no answer within ${timeoutMs} ms` }
      if (abortController.signal.aborted || turnSignal.aborted)
        return { kind: 'aborted', detail: 'aborted', cause: 'cancelled' }
      return {
        kind: error instanceof WorkerUnavailableError ? 'unavailable' : 'failed',
        detail: 'not-started',
        cause: getErrorMessage(error),
      }
    } finally {
      clearTimeout(timer)
      turnSignal.removeEventListener('abort', cancel)
      this.#activeRuns.delete(abortController)
    }
  }

  /**
   * Updates the worker's health from the `outcome` of a run and the core's `rejection` of its response. Returns the
   * duration in milliseconds of the pause that this starts, if any.
   */
  updateHealth({ request, outcome, successCount }: WorkerRun, rejection: string | undefined): number | undefined {
    const health = this.#getHealth(request)
    const errorMessage = rejection
      ? `its answer was rejected: ${rejection}`
      : 'cause' in outcome && outcome.kind !== 'aborted' && outcome.cause
    if (outcome.kind === 'completed' && !rejection) {
      health.successCount++
      health.failureCount = 0
      health.pausedUntil = 0
    }
    if (errorMessage === false) return undefined
    const { worker, model } = request
    this.#notify(
      `worker ${worker}`,
      `worker "${worker}" (${model.name}) failed: ${errorMessage.slice(0, MAX_ERROR_CHARACTERS)}`,
    )
    // Runs overlap. A failure is not counted if its run started before the latest success, or ends during a pause.
    if (health.successCount > successCount || Date.now() < health.pausedUntil) return undefined
    if (++health.failureCount < FAILURES_BEFORE_PAUSE) return undefined
    const pauseMs = Math.min(MAX_PAUSE_MS, INITIAL_PAUSE_MS * 2 ** (health.failureCount - FAILURES_BEFORE_PAUSE))
    health.pausedUntil = Date.now() + pauseMs
    health.pause = { model: model.name, until: health.pausedUntil, cause: errorMessage.slice(0, MAX_ERROR_CHARACTERS) }
    this.#notify(`pause ${worker}`, `worker "${worker}" keeps failing, and is paused for a while each time it does`)
    return pauseMs
  }

  listPauses(): WorkerPause[] {
    return [...this.#healthByWorker.values()].flatMap(
      ({ pausedUntil, pause }) => (Date.now() < pausedUntil && pause) || [],
    )
  }

  cancelAll(): void {
    for (const abortController of this.#activeRuns.keys()) abortController.abort()
  }

  #getHealth({ worker, model }: WorkerRequest): WorkerHealth {
    const key = JSON.stringify([worker, model])
    const health = this.#healthByWorker.get(key) ?? { successCount: 0, failureCount: 0, pausedUntil: 0 }
    this.#healthByWorker.set(key, health)
    return health
  }
}
