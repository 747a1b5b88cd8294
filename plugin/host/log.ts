// Serializes a session's log as JSON Lines for the core. The format is that of a log file, so one reader parses both.
import { setImmediate as nextTurn } from 'node:timers/promises'
import { Feature } from '../shared/feature.js'
import { CHUNK_CHARS } from '../shared/text.js'
import { toRecord } from '../shared/values.js'
import { createNotifier } from '../shared/warnings.js'
import { observeEvent } from './hooks.js'
import { memoizePerHost } from './root.js'
import { isSubagent } from './session.js'
import type { ContentBlock, Context, Session, SessionEvent } from './types.js'

interface StoredSession {
  header: Session['header']
  events: readonly SessionEvent[]
}

interface PersistenceService {
  /** Until 0.1.1. */
  inspect?(id: string): Promise<{ meta: StoredSession['header']; events: StoredSession['events'] }>
  open?(
    id: string,
    access: 'read',
  ): Promise<{
    header: StoredSession['header']
    read(): Promise<Pick<StoredSession, 'events'>>
    close(): Promise<void>
  }>
}

/** Returns whether an event ends a step, a turn or a compaction, after which a request's metrics are complete. */
export const isRequestEnd = ({ type }: SessionEvent): boolean => /^(step|turn|compaction)\/end$/.test(type)

/**
 * Returns whether `event` is the result of a tool call that did not fail. In format 0 the flag is on the first block.
 */
export function isSuccessfulResult({ type, data }: SessionEvent): boolean {
  if (type !== 'tool/result') return false
  const message = toRecord(toRecord(data).message)
  return !(message.isError ?? toRecord(toRecord(message.content)[0]).isError)
}

/** One warning covers every listener of `session/event`. Without that event, conversations still sync from the log. */
const getSessionEventsFeature = memoizePerHost(
  () => new Feature('the figures and the self-checks may be incomplete', createNotifier('dsh-tool-offload')),
)

/** Calls `listener` for each event that is appended to any session, until the entry of `ctx` unloads. */
export function observeSessionEvents(ctx: Context, listener: (session: Session, event: SessionEvent) => unknown): void {
  observeEvent(ctx, 'session/event', getSessionEventsFeature(ctx), listener)
}

/** Calls `listener` for each session that the host closes, until the entry of `ctx` unloads. */
export function observeSessionDisposal(ctx: Context, listener: (session: Session) => void): void {
  observeEvent(ctx, 'session/disposed', getSessionEventsFeature(ctx), listener)
}

/**
 * Returns all events of `session`. Reads its log file if the host does not list them in memory, which 0.4 deprecates.
 */
export async function readEvents(ctx: Context, session: Session): Promise<readonly SessionEvent[]> {
  const residentEvents = session.snapshotEvents?.() ?? session.events
  if (residentEvents) return residentEvents
  await ctx.get<{ flush?(session: Session): Promise<unknown> }>('sessions')?.flush?.(session)
  const stored = await readStoredSession(ctx.get<PersistenceService>('sessionPersistence'), session.header.id)
  if (!stored) throw new Error('the harness has neither session.snapshotEvents nor sessionPersistence.open')
  return stored.events
}

export const serializeHeader = ({ header }: Session): string => `${JSON.stringify({ type: 'session', ...header })}\n`

/** Serializes an event as one line. Omits `meta` and `stream`, which are for the UI and duplicate the text. */
export const serializeEvent = ({ data, ...event }: SessionEvent): string =>
  `${JSON.stringify({ ...event, sourceEventSeqs: undefined, data: { ...data, meta: undefined, stream: undefined } })}\n`

/** Serializes the events of `session` that have the sequence numbers `seqs`, one per line. */
export async function serializeEvents(ctx: Context, session: Session, seqs: readonly number[]): Promise<string> {
  const events = seqs.length > 0 ? await readEvents(ctx, session) : []
  let lines = ''
  let chunkEnd = CHUNK_CHARS
  for (const seq of seqs) {
    lines += serializeEvent(events[seq] as SessionEvent)
    if (lines.length > chunkEnd) {
      chunkEnd = lines.length + CHUNK_CHARS
      await nextTurn()
    }
  }
  return lines
}

/**
 * Returns the blocks that the model receives for a result or checkpoint. Format 0 nests a result's one level deeper.
 */
export function getContentBlocks({ data }: SessionEvent): readonly ContentBlock[] {
  const { content } = ('message' in data ? data.message : data) as { content: ContentBlock[] }
  return content.flatMap((block) => ('toolCallId' in block ? (block.content as ContentBlock[]) : block))
}

/** Returns the id by which the web app identifies a checkpoint's UI row. */
export const getCompactionId = ({ data }: SessionEvent): string | undefined =>
  (data as { source?: { compactionId?: string } }).source?.compactionId

export const findLiveSession = (ctx: Context, id: string): Session | undefined =>
  ctx.get<{ get(id: string): Session | undefined }>('sessions')?.get(id)

/**
 * Returns the parent of `session` if it is a subagent's. An ordinary branch also has a parent, which is not returned.
 */
export const findDelegatingSession = (ctx: Context, session: Session): Session | undefined =>
  isSubagent(session) && session.header.parentSession ? findLiveSession(ctx, session.header.parentSession) : undefined

/** Returns the live or stored session `id`. A session that is not live has only its header and its events. */
export async function loadSession(ctx: Context, id: string): Promise<Session | undefined> {
  const activeSession = findLiveSession(ctx, id)
  const stored = activeSession
    ? undefined
    : await readStoredSession(ctx.get<PersistenceService>('sessionPersistence'), id).catch(() => undefined)
  return activeSession ?? (stored && { ...stored, seq: stored.events.length, deriveMessages: () => [] })
}

async function readStoredSession(
  persistence: PersistenceService | undefined,
  id: string,
): Promise<StoredSession | undefined> {
  const handle = await persistence?.open?.(id, 'read')
  if (handle) return { header: handle.header, events: (await handle.read().finally(() => handle.close())).events }
  const inspected = await persistence?.inspect?.(id)
  return inspected && { header: inspected.meta, events: inspected.events }
}
