// Caches the state of a conversation while a page shows it, so that each poll processes only the new events.
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { ConfiguredPrices, LedgerSummary, SessionLedgerTailer } from '../../binding.cjs'
import { native } from '../../index.js'
import { isText } from '../host/content.js'
import {
  findLiveSession,
  getCompactionId,
  getContentBlocks,
  loadSession,
  readEvents,
  serializeEvent,
} from '../host/log.js'
import type { Context, Session, SessionEvent } from '../host/types.js'
import type { Telemetry } from '../runtime/telemetry/index.js'
import type { WebOmission } from '../shared/protocol.js'
import { CHUNK_CHARS } from '../shared/text.js'
import type { HarnessState } from './harness.js'

/** A page polls every few seconds, so a view that is idle for this long is no longer displayed. */
const IDLE_TIMEOUT_MS = 30_000

class ConversationView {
  readonly session: Session
  readonly omissionTracker = new (native().OmissionTracker)()
  omissions: WebOmission[] = []
  readonly #ctx: Context
  /** The sequence number of the next event to send to the core. */
  #nextSeq = 0
  #ledger: { root: string; prices: ConfiguredPrices; aggregator: SessionLedgerTailer } | undefined

  constructor(ctx: Context, session: Session) {
    this.#ctx = ctx
    this.session = session
  }

  /** Sends the new events to the core in chunks. Concurrent calls share the work. */
  async syncEvents(): Promise<void> {
    if (this.#nextSeq >= this.session.seq) return
    const events = await readEvents(this.#ctx, this.session)
    const eventTypes = new Set(native().getEventTypes())
    while (this.#nextSeq < events.length) {
      let lines = ''
      for (; this.#nextSeq < events.length && lines.length < CHUNK_CHARS; this.#nextSeq++) {
        const event = events[this.#nextSeq] as SessionEvent
        if (eventTypes.has(event.type)) lines += serializeEvent(event)
      }
      this.omissionTracker.applyEvents(Buffer.from(lines))
      if (this.#nextSeq < events.length) await nextTurn()
    }
    const allEvents = await readEvents(this.#ctx, this.session)
    this.omissions = this.omissionTracker
      .listOmissions()
      .map((omission) => ({ ...omission, compactionId: getCompactionId(allEvents[omission.seq] as SessionEvent) }))
  }

  /**
   * Returns the text that the model received for the omission at `seq`. Reads it from the log, from which the harness
   * builds each request.
   */
  async readVisibleText(seq: number): Promise<string[]> {
    const event =
      this.omissions.some((omission) => omission.seq === seq) && (await readEvents(this.#ctx, this.session))[seq]
    if (!event) throw new Error('nothing was left out at that place in the conversation')
    return getContentBlocks(event)
      .filter(isText)
      .map(({ text }) => text)
  }

  /** Returns the same result as `telemetry.getSessionSummary`, but reads the ledger incrementally. */
  getSummary(telemetry: Telemetry): Promise<LedgerSummary> {
    const { ledgerRoot: root, prices } = telemetry
    if (root === null) return telemetry.getSessionSummary(this.session)
    if (this.#ledger?.root !== root || this.#ledger.prices !== prices) {
      this.#ledger = {
        root,
        prices,
        aggregator: new (native().SessionLedgerTailer)(root, prices, this.session.header.id),
      }
    }
    telemetry.flush()
    return this.#ledger.aggregator.getSummary()
  }
}

/** The cached views by session id, which is unique across harnesses. */
const views = new Map<string, { view: Promise<ConversationView>; expiryTimer: NodeJS.Timeout }>()

/** Returns the up-to-date view of the live or stored conversation `id`. */
export async function getConversationView({ ctx }: HarnessState, id: string): Promise<ConversationView> {
  function createView(): Promise<ConversationView> {
    const view = loadSession(ctx, id).then((session) => {
      if (!session) throw new Error('the harness has no such conversation')
      return new ConversationView(ctx, session)
    })
    clearTimeout(views.get(id)?.expiryTimer)
    views.set(id, { view, expiryTimer: setTimeout(() => views.delete(id), IDLE_TIMEOUT_MS).unref() })
    return view
  }

  const cachedView = await views.get(id)?.view.catch(() => undefined)
  // A stored conversation becomes a new session when it is resumed.
  const activeSession = findLiveSession(ctx, id)
  const view = cachedView && (!activeSession || activeSession === cachedView.session) ? cachedView : await createView()
  views.get(id)?.expiryTimer.refresh()
  await view.syncEvents()
  return view
}
