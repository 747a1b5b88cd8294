// The `/offload` command: shows the conversation's metrics, and switches offloading on or off.
//
// The plugin stores no switch state: the harness logs the command, and the core reads it from the session log.
import type { LedgerSummary } from '../../binding.cjs'
import type { Agent, Session } from '../host/types.js'
import type { OffloadEligibility } from '../runtime/eligibility.js'
import type { SessionTracker } from '../runtime/session-tracker.js'
import type { Telemetry } from '../runtime/telemetry/index.js'
import { formatInteger } from '../shared/format.js'
import { formatActivity, formatPriceSource, formatSavingSummary, listSkipReasons } from '../shared/metrics.js'
import { getErrorMessage } from '../shared/values.js'

interface CommandResult {
  kind: 'success' | 'error'
  text: string
}

interface CommandDependencies {
  sessionTracker: SessionTracker
  eligibility: OffloadEligibility
  telemetry: Telemetry
}

/** Returns the command's definition. `disabledReason` is set if shrinking is disabled for all conversations. */
export function createOffloadCommand(
  { sessionTracker, eligibility, telemetry }: CommandDependencies,
  disabledReason: string | undefined,
) {
  async function runCommand(argument: string, session: Session): Promise<CommandResult> {
    if (!['', 'on', 'off'].includes(argument)) {
      return { kind: 'error', text: `"${argument}" is not an option; use /offload, /offload off or /offload on` }
    }
    const isOff = await eligibility.isSwitchedOff(session, await sessionTracker.getConversation(session))
    const state = disabledReason
      ? `Shrinking and folding are off: ${disabledReason}`
      : `Shrinking and folding are ${isOff ? 'off' : 'on'} for this conversation.`
    return {
      kind: 'success',
      text: argument ? state : [...formatSummary(await telemetry.getSessionSummary(session)), state].join('\n'),
    }
  }

  return {
    name: 'offload',
    description: 'Show what this conversation has saved, or switch shrinking and folding off or on',
    input: { hint: '[off|on]' },
    handler: ({ agent, rawInput }: { agent: Agent; rawInput: string }): Promise<CommandResult> =>
      runCommand(rawInput.trim().toLowerCase(), agent.session).catch((error) => ({
        kind: 'error',
        text: getErrorMessage(error),
      })),
  }
}

function formatSummary({ unit, total }: LedgerSummary): string[] {
  const { counts, lean, contextTokens, stockContextTokens } = total
  if (counts.requests === 0) return ['Nothing has been sent yet.']
  const reasons = listSkipReasons(total).map(([label, count]) => `${label}: ${formatInteger(count)}`)
  const formatPerRequest = (tokenCount: number): string => formatInteger(tokenCount / lean.requests)
  return [
    `${formatSavingSummary(unit, total)}. ${formatPriceSource(unit)}`,
    `The context has ${formatInteger(contextTokens)} tokens, and would have ${formatInteger(stockContextTokens)}.`,
    `${formatActivity(total)}.`,
    reasons.length > 0 && `Left whole (${reasons.join('; ')}).`,
    lean.schemaTokensAfter < lean.schemaTokensBefore &&
      `Tools take ${formatPerRequest(lean.schemaTokensAfter)} tokens a request, and would take ${formatPerRequest(lean.schemaTokensBefore)}.`,
  ].filter((line) => line !== false)
}
