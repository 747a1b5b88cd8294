// Passes every tool call to the core's write guard, including the calls of a program and of `lean_call`.
import type { OriginalStoreHandle, WriteRefusal } from '../../binding.cjs'
import { toJson } from '../../index.js'
import { monitorHook } from '../host/hook-monitor.js'
import { interceptEvent } from '../host/hooks.js'
import { findDelegatingSession } from '../host/log.js'
import type { Context, Execution, Session } from '../host/types.js'
import type { SessionTracker } from '../runtime/session-tracker.js'
import type { Telemetry } from '../runtime/telemetry/index.js'
import { Feature } from '../shared/feature.js'
import { getErrorMessage } from '../shared/values.js'
import type { Notify } from '../shared/warnings.js'

interface WriteGuardDependencies {
  ctx: Context
  sessionTracker: SessionTracker
  originals: OriginalStoreHandle
  telemetry: Telemetry
  notify: Notify
  /** Receives the failures of `tools/post-execute`, the hook that the guard shares with the result path. */
  resultsFeature: Feature
}

export interface WriteGuard {
  /** Returns false if calls are known to run without the guard, or despite its refusal. */
  isEffective(): boolean
}

export function registerWriteGuard(dependencies: WriteGuardDependencies): WriteGuard {
  const { ctx, sessionTracker, originals, telemetry, notify, resultsFeature } = dependencies
  const feature = new Feature('nothing is shrunk or folded, since writes cannot be guarded', notify)
  const refusedCalls = new WeakSet<Execution>()
  let hasSeenResult = false

  async function checkInSession(session: Session, exec: Execution): Promise<WriteRefusal | null> {
    const conversation = await sessionTracker.getConversation(session)
    if (!conversation.hasOmissions()) return null
    const call = toJson({ tool: exec.name, arguments: exec.arguments })
    return conversation.checkWrite(call, exec.parent !== undefined, originals)
  }

  async function findRefusal(exec: Execution): Promise<WriteRefusal | null | undefined> {
    let session = exec.agent?.session
    let refusal = session && (await checkInSession(session, exec))
    // A subagent's prompt may quote markers that only the delegating agent's conversation contains.
    while (!refusal && session) {
      session = findDelegatingSession(ctx, session)
      const inheritedRefusal = session && (await checkInSession(session, exec))
      if (inheritedRefusal?.reason === 'gap-marker') refusal = inheritedRefusal
    }
    return refusal
  }

  const reportError = (error: unknown): void => notify('guard', `a write went unchecked: ${getErrorMessage(error)}`)

  // The guard is outermost, since a listener that allows a call without calling `next` would bypass it.
  const hook = interceptEvent(
    ctx,
    'tools/pre-execute',
    feature,
    async (next, exec) => {
      const refusal = await findRefusal(exec).catch(reportError)
      if (!refusal) return next()
      refusedCalls.add(exec)
      telemetry.recordEvent(
        { event: 'offload.write_refused', tool: exec.name, reason: refusal.reason },
        exec.agent?.session,
      )
      return { kind: 'deny' as const, reason: refusal.message }
    },
    { prepend: true },
  )
  monitorHook(ctx, hook)

  interceptEvent(ctx, 'tools/post-execute', resultsFeature, (next, exec, { isError }) => {
    hasSeenResult ||= !isError
    if (!isError && refusedCalls.has(exec)) feature.disable(`the harness ran ${exec.name} although it was refused`)
    return next()
  })

  return { isEffective: () => feature.isEnabled && (hook.hasRun || !hasSeenResult) }
}
