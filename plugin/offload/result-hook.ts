// Replaces a tool result with its excerpt, in the host's `tools/post-execute` waterfall.

import type { Config } from '../config/offload.js'
import { monitorHook } from '../host/hook-monitor.js'
import { interceptEvent } from '../host/hooks.js'
import type { Agent, Context, Execution, PostDecision, ToolResult } from '../host/types.js'
import type { TelemetryEvent } from '../runtime/telemetry/events.js'
import type { Telemetry } from '../runtime/telemetry/index.js'
import type { Feature } from '../shared/feature.js'
import { getErrorMessage } from '../shared/values.js'
import type { Notify } from '../shared/warnings.js'
import { buildStartEvent, generateResultEvents } from './result-events.js'
import { processResult, type ResultPathDependencies } from './result-path.js'
import type { WriteGuard } from './write-guard.js'

/**
 * Another plugin may run a tool without logging it. If none of this many calls is logged, the log format is unknown.
 */
const MAX_UNLOGGED_CALLS = 3

interface ResultHookDependencies extends ResultPathDependencies {
  ctx: Context
  telemetry: Telemetry
  notify: Notify
  guard: WriteGuard
  resultsFeature: Feature
}

export function registerResultHook(dependencies: ResultHookDependencies, config: Config): void {
  const { ctx, sessionTracker, guard, eligibility, telemetry, notify, resultsFeature } = dependencies
  let unloggedCallCount = 0
  let hasLoggedCall = false

  /** Returns whether the conversation contains the call `callId`. If not, an excerpt of it could not be guarded. */
  async function isLoggedCall(agent: Agent, callId: string): Promise<boolean> {
    const isLogged = (await sessionTracker.getConversation(agent.session)).hasOpenCall(callId)
    hasLoggedCall ||= isLogged
    if (!hasLoggedCall && ++unloggedCallCount >= MAX_UNLOGGED_CALLS) {
      resultsFeature.warn("the session log does not list the model's tool calls in a known format")
    }
    return isLogged
  }

  /** Returns the text that replaces `result`, or `undefined` to leave it unmodified. */
  async function shrinkResult(
    exec: Execution,
    result: ToolResult,
    accepted: PostDecision,
  ): Promise<string | undefined> {
    const { agent, callId, name: tool, signal } = exec
    if (!agent) {
      telemetry.recordEvent({ event: 'offload.skipped', tool, reason: 'no-parent-agent', bytes: 0 })
      return undefined
    }
    if (sessionTracker.isIgnored(agent.session) || !(await isLoggedCall(agent, callId))) return undefined
    const recordEvent = (event: TelemetryEvent): void => telemetry.recordEvent(event, agent.session)
    const startTime = performance.now()
    const input = { agent, call: { tool, arguments: exec.arguments }, result, accepted, signal }
    const processed = await processResult(dependencies, input, (pending) => recordEvent(buildStartEvent(tool, pending)))
    const durationMs = Math.round(performance.now() - startTime)
    for (const event of generateResultEvents(tool, processed, durationMs, config.fallback.mode)) recordEvent(event)
    const text = processed.decision.replacement?.text
    // If the plugin entry was unloaded in the meantime, its recall tool has been unregistered.
    if (text === undefined || !eligibility.canRecall(agent)) return undefined
    const conversation = await sessionTracker.getConversation(agent.session)
    conversation.expectExcerpt(callId, text)
    return text
  }

  function reportFailure({ name: tool, agent }: Execution, error: unknown): undefined {
    // The event holds only the error code, since the message may quote the result.
    const code = String((error as NodeJS.ErrnoException).code ?? 'error')
    telemetry.recordEvent({ event: 'offload.pipeline_failed', tool, error: code }, agent?.session)
    notify('result', `a result was left whole: ${getErrorMessage(error)}`)
  }

  const hook = interceptEvent(ctx, 'tools/post-execute', resultsFeature, async (next, exec, result) => {
    const accepted = await next()
    // A program receives the value of a nested call, not its content.
    const isShownToModel = accepted.kind === 'accept' && !('value' in accepted) && exec.parent === undefined
    if (!isShownToModel || !resultsFeature.isEnabled || !guard.isEffective()) return accepted
    const text = await shrinkResult(exec, result, accepted).catch((error) => reportFailure(exec, error))
    return text === undefined ? accepted : { ...accepted, content: [{ type: 'text', text }] }
  })
  monitorHook(ctx, hook)

  const disableResults = (): void =>
    resultsFeature.disable('the harness or another plugin did not log an excerpt as it was returned')
  ctx.effect(() => sessionTracker.onUnloggedExcerpt(disableResults))
}
