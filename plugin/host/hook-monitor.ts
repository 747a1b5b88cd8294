// Detects a hook that the host has renamed or removed. Registering a listener for an unknown event raises no error.
import type { Hook } from './hooks.js'
import { isSuccessfulResult, observeSessionEvents } from './log.js'
import type { Context, Session } from './types.js'

/** The first step may have started before the listeners were registered, so only the second is conclusive. */
const REQUIRED_STEP_COUNT = 2

/**
 * Disables the feature of `hook` if it has not run after one session completed two steps with a successful tool call.
 */
export function monitorHook(ctx: Context, hook: Hook): void {
  const sessionsWithResult = new WeakSet<Session>()
  const stepCounts = new WeakMap<Session, number>()
  observeSessionEvents(ctx, (session, event) => {
    if (hook.hasRun) return
    if (isSuccessfulResult(event)) sessionsWithResult.add(session)
    if (event.type !== 'step/end' || !sessionsWithResult.delete(session)) return
    const stepCount = (stepCounts.get(session) ?? 0) + 1
    stepCounts.set(session, stepCount)
    if (stepCount >= REQUIRED_STEP_COUNT) hook.feature.disable(`the harness never invoked ${hook.name}`)
  })
}
