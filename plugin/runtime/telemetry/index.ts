// Records the events of both plugin entries, and sends them in batches to the aggregator, the ledger and the logger.
import type { ConfiguredPrices, LedgerAggregator, LedgerSummary } from '../../../binding.cjs'
import { native } from '../../../index.js'
import { resolveStoreRoot } from '../../host/home.js'
import { memoizePerHost } from '../../host/root.js'
import type { Context, Session } from '../../host/types.js'
import { getErrorMessage } from '../../shared/values.js'
import { createNotifier } from '../../shared/warnings.js'
import type { LedgerEntry, TelemetryEvent } from './events.js'
import { appendLines, LEDGER_FORMAT } from './ledger.js'

const FLUSH_DELAY_MS = 200
const MAX_PENDING_ENTRIES = 200

function getLogLevel({ event }: TelemetryEvent): 'debug' | 'info' | 'warn' {
  if (/failed|rejected|paused/.test(event)) return 'warn'
  return /ready|completed|folded/.test(event) ? 'info' : 'debug'
}

export class Telemetry {
  /**
   * The ledger's directory. If null, no event is written or logged, but the in-memory metrics are still updated. The
   * result entry sets this field and `prices` from its config.
   */
  ledgerRoot: string | null = resolveStoreRoot()
  prices: ConfiguredPrices = new (native().ConfiguredPrices)('{}')

  readonly #processAggregator: LedgerAggregator = new (native().LedgerAggregator)()
  /** The metrics of each conversation. Updated only while there is no ledger to read them from. */
  readonly #sessionAggregators = new WeakMap<Session, LedgerAggregator>()
  readonly #notify = createNotifier('dsh-tool-offload')
  readonly #logger: Context['logger']
  #pendingEntries: LedgerEntry[] = []
  #timer: NodeJS.Timeout | undefined

  constructor(logger: Context['logger']) {
    this.#logger = logger
  }

  recordEvent(event: TelemetryEvent, session?: Session): void {
    const entry = { v: LEDGER_FORMAT, time: Date.now(), session: session?.header.id, ...event }
    this.#pendingEntries.push(entry)
    if (this.ledgerRoot === null && session)
      this.#getSessionAggregator(session).addEntries(Buffer.from(JSON.stringify(entry)))
    if (this.#pendingEntries.length >= MAX_PENDING_ENTRIES) this.flush()
    else if (!this.#timer) {
      this.#timer = setTimeout(this.flush, FLUSH_DELAY_MS).unref()
      process.once('exit', this.flush)
    }
  }

  /** Returns the metrics of this process. */
  getProcessSummary(): LedgerSummary {
    this.flush()
    return this.#buildSummary(this.#processAggregator)
  }

  /** Returns the metrics of `session`. With a ledger, they include its turns from before a restart. */
  async getSessionSummary(session: Session): Promise<LedgerSummary> {
    this.flush()
    const { ledgerRoot, prices } = this
    return ledgerRoot === null
      ? this.#buildSummary(this.#getSessionAggregator(session))
      : native().readLedgerSummary(ledgerRoot, prices, 0, session.header.id)
  }

  /** Summarizes `aggregator` at the current `prices`. */
  #buildSummary(aggregator: LedgerAggregator): LedgerSummary {
    aggregator.setPrices(this.prices)
    return aggregator.getSummary()
  }

  #getSessionAggregator(session: Session): LedgerAggregator {
    const aggregator = this.#sessionAggregators.get(session) ?? new (native().LedgerAggregator)()
    this.#sessionAggregators.set(session, aggregator)
    return aggregator
  }

  readonly flush = (): void => {
    clearTimeout(this.#timer)
    this.#timer = undefined
    process.off('exit', this.flush)
    const entries = this.#pendingEntries.splice(0)
    if (entries.length === 0) return
    try {
      const lines = entries.map((entry) => `${JSON.stringify(entry)}\n`)
      this.#processAggregator.addEntries(Buffer.from(lines.join('')))
      if (this.ledgerRoot === null) return
      appendLines(this.ledgerRoot, lines.join(''))
      // Skipped results are not logged: nearly every result is skipped, and logging one would cost more than the rest
      // of its processing.
      for (const [index, entry] of entries.entries()) {
        if (entry.event !== 'offload.skipped') this.#logger?.[getLogLevel(entry)]?.((lines[index] as string).trimEnd())
      }
    } catch (error) {
      this.#notify('ledger', `the ledger cannot be written, so reports will miss events: ${getErrorMessage(error)}`)
    }
  }
}

export const getSharedTelemetry = memoizePerHost((root) => new Telemetry(root.logger))

/** Returns the telemetry that all plugin entries of one harness share. Flushes it when the entry of `ctx` unloads. */
export function attachTelemetry(ctx: Context): Telemetry {
  const telemetry = getSharedTelemetry(ctx)
  ctx.effect(() => telemetry.flush)
  return telemetry
}
