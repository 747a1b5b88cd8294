// Makes the host replace a span of a conversation with a record. The host writes the log events itself.
import { overrideSummary } from './patches/compaction-overrides.js'
import { getModelRoute } from './session.js'
import type { Agent, CompactionService, Context } from './types.js'

const REQUIRED_METHODS = ['compactRegion', 'summarize'] as const

interface PresetServices {
  serviceFor?(agent: Agent, name: string): CompactionService | undefined
}

export interface FoldSpan {
  /** The sequence numbers of the first and the last replaced message. */
  first: number
  last: number
  record: string
}

/** Returns the compaction service of `agent`. In the web app each preset has its own, or none. */
export function findCompactionService(ctx: Context, agent: Agent): CompactionService | undefined {
  const presetService = ctx.get<PresetServices>('agentPresets')?.serviceFor?.(agent, 'compaction')
  return presetService ?? ctx.get<CompactionService>('compaction')
}

/** Returns the name of a method that `replaceSpan` requires and `service` lacks. */
export const findMissingMethod = (service: CompactionService): string | undefined =>
  REQUIRED_METHODS.find((name) => typeof service[name] !== 'function')

/**
 * Replaces `span` in the conversation of `agent`. Throws if the host refuses, which leaves the conversation unchanged.
 */
export async function replaceSpan(
  service: CompactionService,
  agent: Agent,
  { first, last, record }: FoldSpan,
  signal: AbortSignal,
): Promise<void> {
  await overrideSummary(service, record, getModelRoute(agent)).compactRegion(first, last, agent, signal)
}
