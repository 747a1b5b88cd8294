// Folds old steps before a request when the core expects that to lower the cost, and verifies each fold.
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { OffloadDecider, OriginalStoreHandle, PlannedFold } from '../../binding.cjs'
import { findCompactionService, findMissingMethod, replaceSpan } from '../host/compaction.js'
import { monitorHook } from '../host/hook-monitor.js'
import { interceptEvent } from '../host/hooks.js'
import { unwrapService } from '../host/patches/wrap-method.js'
import type { Agent, CompactionService, Context } from '../host/types.js'
import type { OffloadEligibility } from '../runtime/eligibility.js'
import type { SessionTracker } from '../runtime/session-tracker.js'
import type { Telemetry } from '../runtime/telemetry/index.js'
import { Feature } from '../shared/feature.js'
import { getErrorMessage } from '../shared/values.js'
import type { Notify } from '../shared/warnings.js'
import type { WriteGuard } from './write-guard.js'

/** The number of steps between a refused fold and the next attempt. Each further refusal doubles it. */
const INITIAL_BACKOFF_STEPS = 20

interface FoldingDependencies {
  ctx: Context
  sessionTracker: SessionTracker
  decider: OffloadDecider
  guard: WriteGuard
  originals: OriginalStoreHandle
  eligibility: OffloadEligibility
  telemetry: Telemetry
  notify: Notify
}

export function registerFolding(dependencies: FoldingDependencies): void {
  const { ctx, sessionTracker, decider, guard, originals, eligibility, telemetry, notify } = dependencies
  const feature = new Feature('old steps are not folded', notify)
  const backoffs = new WeakMap<Agent, { remainingSteps: number; totalSteps: number }>()
  /** Each preset may have its own service, so one that cannot fold does not disable the others. */
  const incompatibleServices = new WeakSet<CompactionService>()

  function excludeService(service: CompactionService, errorMessage: string): void {
    incompatibleServices.add(unwrapService(service))
    feature.warn(errorMessage)
  }

  async function planFolds(agent: Agent): Promise<PlannedFold[]> {
    const backoff = backoffs.get(agent)
    if (backoff && backoff.remainingSteps-- > 0) return []
    const conversation = await sessionTracker.getConversation(agent.session)
    if (await eligibility.isSwitchedOff(agent.session, conversation)) return []
    return eligibility.canRecall(agent) ? decider.planFolds(conversation) : []
  }

  /** Applies `fold`, and returns a description of how the logged checkpoint differs from it, if it does. */
  async function applyFold(
    service: CompactionService,
    agent: Agent,
    fold: PlannedFold,
    signal: AbortSignal,
  ): Promise<string | null> {
    // The conversation finds its own folded steps in its log. This pointer serves other conversations that get the id.
    await originals
      .addRecord(fold.id, agent.session.header.id)
      .catch((error) => notify('record', `other conversations cannot recall folded steps: ${getErrorMessage(error)}`))
    await replaceSpan(service, agent, fold, signal)
    const conversation = await sessionTracker.getConversation(agent.session)
    return conversation.verifyFold(fold.first, fold.last, fold.record)
  }

  async function foldOldSteps(agent: Agent, signal: AbortSignal): Promise<void> {
    const startTime = performance.now()
    const folds = await planFolds(agent)
    const service = folds.length > 0 ? findCompactionService(ctx, agent) : undefined
    if (!service || incompatibleServices.has(unwrapService(service))) return
    const missingMethod = findMissingMethod(service)
    if (missingMethod) return excludeService(service, `the harness has no compaction.${missingMethod}`)
    const appliedFolds: PlannedFold[] = []
    try {
      for (const fold of folds) {
        const mismatch = await applyFold(service, agent, fold, signal)
        appliedFolds.push(fold)
        if (mismatch !== null) return excludeService(service, mismatch)
        await nextTurn()
      }
    } finally {
      const steps = appliedFolds.reduce((sum, fold) => sum + fold.steps, 0)
      const durationMs = Math.round(performance.now() - startTime)
      const event = { event: 'offload.folded', spans: appliedFolds.length, steps, durationMs } as const
      if (steps > 0) telemetry.recordEvent(event, agent.session)
    }
  }

  function applyBackoff(agent: Agent, error: unknown): void {
    const previous = backoffs.get(agent)
    const totalSteps = previous ? 2 * previous.totalSteps : INITIAL_BACKOFF_STEPS
    backoffs.set(agent, { remainingSteps: totalSteps, totalSteps })
    telemetry.recordEvent({ event: 'offload.fold_failed' }, agent.session)
    notify('fold', `old steps were not folded: ${getErrorMessage(error)}`)
  }

  const hook = interceptEvent(ctx, 'agent/pre-step', feature, async (next, { agent, signal }) => {
    if (feature.isEnabled && guard.isEffective()) {
      await foldOldSteps(agent, signal).catch((error) => signal?.aborted || applyBackoff(agent, error))
    }
    return next()
  })
  monitorHook(ctx, hook)
}
