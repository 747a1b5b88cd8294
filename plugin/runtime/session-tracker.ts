// Keeps the core's state of each conversation up to date. Both plugin entries query it for the text in the context.
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { Conversation } from '../../binding.cjs'
import { native, toJson } from '../../index.js'
import { readHostLimits, readWorkingDirectory } from '../host/limits.js'
import {
  findLiveSession,
  isRequestEnd,
  observeSessionDisposal,
  observeSessionEvents,
  readEvents,
  serializeEvent,
  serializeHeader,
} from '../host/log.js'
import { memoizePerHost } from '../host/root.js'
import type { Context, Session, SessionEvent } from '../host/types.js'
import { CHUNK_CHARS } from '../shared/text.js'
import { getErrorMessage } from '../shared/values.js'
import { createFailOpenRunner, createNotifier } from '../shared/warnings.js'
import { getSharedTelemetry, type Telemetry } from './telemetry/index.js'

/** One conversation, and the events that have not been sent to the core yet. */
interface SessionState {
  conversation: Conversation
  /** The events that were logged before the session was first tracked, followed by those received since. */
  pendingEvents: SessionEvent[]
  /** The number of `pendingEvents` that have been sent to the core. */
  sentCount: number
  /** The sequence number of the first event emitted in this process. Earlier requests are already in the ledger. */
  firstLiveSeq: number
  /** The sequence number of the next expected event. */
  nextSeq: number
  /** Whether the session is new, or has changed its model, since the host's limits were last read. */
  areLimitsStale: boolean
  /** The value of `nextSeq` when the working directory was last read from the host. */
  directorySeq: number
}

export class SessionTracker {
  readonly #states = new WeakMap<Session, SessionState>()
  readonly #ignoredSessions = new WeakSet<Session>()
  readonly #eventTypes = new Set(native().getEventTypes())
  readonly #notify = createNotifier('dsh-tool-offload')
  readonly #tryOrWarn = createFailOpenRunner(this.#notify)
  readonly #unloggedExcerptListeners = new Set<() => void>()
  readonly #ctx: Context
  readonly #telemetry: Telemetry

  constructor(ctx: Context, telemetry: Telemetry) {
    this.#ctx = ctx
    this.#telemetry = telemetry
  }

  /**
   * Returns the up-to-date conversation of `session`. Sends a long log in chunks, to keep the event loop responsive.
   */
  async getConversation(session: Session): Promise<Conversation> {
    const state = this.#states.get(session) ?? this.#createState(session)
    if (state.nextSeq < session.seq) this.#enqueueMissedEvents(state, await readEvents(this.#ctx, session))
    if (state.areLimitsStale) this.#refreshLimits(session, state)
    while (this.#sendChunk(session, state)) await nextTurn()
    if (state.directorySeq !== state.nextSeq) this.#refreshWorkingDirectory(session, state)
    return state.conversation
  }

  /**
   * Calls `listener` when a finished step lacks an excerpt that the plugin returned. Returns a function that removes
   * it.
   */
  onUnloggedExcerpt(listener: () => void): () => void {
    this.#unloggedExcerptListeners.add(listener)
    return () => void this.#unloggedExcerptListeners.delete(listener)
  }

  /** Excludes `session`, which belongs to a worker, from the metrics. */
  ignoreSession(session: Session): void {
    this.#ignoredSessions.add(session)
  }

  isIgnored(session: Session): boolean {
    return this.#ignoredSessions.has(session)
  }

  /** Handles `session/event`. Each plugin entry registers this listener, so `event` may be received twice. */
  readonly handleEvent = (session: Session, event: SessionEvent): void => {
    const state = this.#states.get(session)
    if (state?.nextSeq === event.seq) {
      state.nextSeq++
      if (this.#eventTypes.has(event.type)) state.pendingEvents.push(event)
    }
    if (state && event.type === 'request/header') state.areLimitsStale = true
    // The state is created before the first request. A conversation that is only displayed needs no state.
    const needsUpdate = state ? isRequestEnd(event) : event.type === 'step/start'
    if (!needsUpdate || this.#ignoredSessions.has(session)) return
    this.getConversation(session).catch((error) =>
      this.#notify('account', `a conversation's figures are incomplete: ${getErrorMessage(error)}`),
    )
  }

  /** Handles `session/disposed`: releases the state of `session`. */
  readonly closeSession = (session: Session): void => {
    const state = this.#states.get(session)
    this.#states.delete(session)
    if (!state) return
    state.pendingEvents = []
    state.sentCount = 0
    state.conversation.close()
  }

  #createState(session: Session): SessionState {
    const conversation = new (native().Conversation)()
    conversation.applyEvents(Buffer.from(serializeHeader(session)), this.#telemetry.prices)
    const state: SessionState = {
      conversation,
      pendingEvents: [],
      sentCount: 0,
      firstLiveSeq: session.seq,
      nextSeq: 0,
      areLimitsStale: true,
      directorySeq: -1,
    }
    this.#states.set(session, state)
    return state
  }

  /** Enqueues the members of `events`, a session's full log, that `state` has not received. */
  #enqueueMissedEvents(state: SessionState, events: readonly SessionEvent[]): void {
    const missedEvents = events.slice(state.nextSeq)
    state.pendingEvents = state.pendingEvents.concat(missedEvents.filter(({ type }) => this.#eventTypes.has(type)))
    state.nextSeq += missedEvents.length
    state.areLimitsStale = true
  }

  #refreshLimits(session: Session, state: SessionState): void {
    state.areLimitsStale = false
    this.#tryOrWarn("the figures assume the harness's default limits", () =>
      state.conversation.setHostLimits(toJson(readHostLimits(this.#ctx, session))),
    )
  }

  /** Takes the working directory from the host, in case it has changed through a log event of an unknown type. */
  #refreshWorkingDirectory(session: Session, state: SessionState): void {
    state.directorySeq = state.nextSeq
    this.#tryOrWarn('the working directory is taken from the session log alone', () => {
      const directory = findLiveSession(this.#ctx, session.header.id) && readWorkingDirectory(this.#ctx, session)
      if (directory) state.conversation.syncWorkingDirectory(directory)
    })
  }

  /** Sends the core one chunk of pending events, all historical or all live. Returns whether any events remain. */
  #sendChunk(session: Session, state: SessionState): boolean {
    const { pendingEvents, firstLiveSeq, conversation } = state
    if (pendingEvents.length === 0) return false
    const isLive = (index: number): boolean => (pendingEvents[index]?.seq ?? -1) >= firstLiveSeq
    const areLive = isLive(state.sentCount)
    let lines = ''
    while (
      state.sentCount < pendingEvents.length &&
      isLive(state.sentCount) === areLive &&
      lines.length < CHUNK_CHARS
    ) {
      lines += serializeEvent(pendingEvents[state.sentCount++] as SessionEvent)
    }
    const { requests, rereads, unloggedExcerptCount } = conversation.applyEvents(
      Buffer.from(lines),
      this.#telemetry.prices,
    )
    if (unloggedExcerptCount > 0) for (const listener of this.#unloggedExcerptListeners) listener()
    if (areLive) {
      for (const reread of rereads)
        this.#telemetry.recordEvent({ event: 'offload.recalled', by: 'reread', ...reread }, session)
      for (const request of requests) this.#telemetry.recordEvent({ event: 'model.request', ...request }, session)
    }
    if (state.sentCount < pendingEvents.length) return true
    state.pendingEvents = []
    state.sentCount = 0
    return false
  }
}

const getSharedSessionTracker = memoizePerHost((root) => new SessionTracker(root, getSharedTelemetry(root)))

/**
 * Returns the tracker that all plugin entries of one harness share, and subscribes it to session events until the entry
 * of `ctx` unloads. Call it once in `apply`.
 */
export function attachSessionTracker(ctx: Context): SessionTracker {
  const sessionTracker = getSharedSessionTracker(ctx)
  observeSessionEvents(ctx, sessionTracker.handleEvent)
  observeSessionDisposal(ctx, sessionTracker.closeSession)
  return sessionTracker
}
