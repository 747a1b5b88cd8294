// Reads the running host's compaction threshold and truncation limit, and the working directory of a session.
import { toRecord } from '../shared/values.js'
import { findCompactionService } from './compaction.js'
import { listLoaderEntries } from './loader-entries.js'
import type { Agent, Context, Session } from './types.js'

const SPILL_POLICY_MODULE = '@deepseek-ai/dsh-spill-policy'
/** The ratio by which the host estimates the tokens of a text. */
const CHARACTERS_PER_TOKEN = 4

interface CompactionPolicy {
  isAutomatic: boolean
  thresholdRatio: number
  reservedTokens: number
  prunesFirst: boolean
}

type SpillLimit = 'disabled' | { bytes: number } | { characters: number }

/** The core's `ReportedLimits`. The core uses its default for a missing field. */
export interface ReportedLimits {
  compaction?: CompactionPolicy
  spill?: SpillLimit
}

interface WorkingDirectoryService {
  get?(session: Session): unknown
  host?(session: Session): { cwd?: unknown } | undefined
}

const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0

/** Returns the limits that the host exposes for `session`. */
export function readHostLimits(ctx: Context, session: Session): ReportedLimits {
  const agent = ctx.get<{ get?(id: string): Agent | undefined }>('agents')?.get?.(session.header.id)
  return { compaction: agent && readCompactionPolicy(ctx, agent), spill: readSpillLimit(ctx) }
}

function readCompactionPolicy(ctx: Context, agent: Agent): CompactionPolicy | undefined {
  const config = toRecord(findCompactionService(ctx, agent)?.config)
  const request = toRecord(agent.session.requestHeader?.()?.config)
  const modelPolicies = [config.modelPolicies ?? []].flat().map(toRecord)
  const override = modelPolicies.find(({ provider, model }) => provider === request.provider && model === request.model)
  const thresholdRatio = override?.thresholdRatio ?? config.thresholdRatio
  if (typeof thresholdRatio !== 'number') return undefined
  const headroomTokens = override?.headroomTokens ?? config.headroomTokens
  // The engine that has `compactionRetries` prunes first, and adds the request's output cap to its headroom.
  const prunesFirst = 'compactionRetries' in config
  const outputTokens = prunesFirst && isCount(request.maxTokens) ? request.maxTokens : 0
  const reservedTokens = isCount(headroomTokens) ? headroomTokens + outputTokens : 0
  return { isAutomatic: config.auto !== false, thresholdRatio, reservedTokens, prunesFirst }
}

function readSpillLimit(ctx: Context): SpillLimit | undefined {
  const entry = listLoaderEntries(ctx).find(({ options }) => options.name === SPILL_POLICY_MODULE)
  if (entry?.disabled) return 'disabled'
  const { maxInlineTokens, maxInlineBytes } = toRecord(entry?.options.config)
  if (isCount(maxInlineTokens)) return { characters: maxInlineTokens * CHARACTERS_PER_TOKEN }
  return isCount(maxInlineBytes) ? { bytes: maxInlineBytes } : undefined
}

/** Returns the directory against which the tools of `session` resolve relative paths, if the host exposes it. */
export function readWorkingDirectory(ctx: Context, session: Session): string | undefined {
  const service = ctx.get<WorkingDirectoryService>('workingDirectory')
  const directory = service?.host?.(session)?.cwd ?? service?.get?.(session)
  return typeof directory === 'string' ? directory : undefined
}
