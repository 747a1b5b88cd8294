// Polls a conversation's status and omissions while at least one component is subscribed to them.
import { useEffect, useMemo, useSyncExternalStore } from 'react'
import type { ConversationStatus, WebOmission } from '../shared/protocol.js'
import { type SessionProps, sendRequest, useProgress, type WebAppContext } from './app.js'
import { useApp } from './context.js'

/** Polling detects changes that occur without a step: a command, a config reload, or the end of a worker pause. */
const POLL_INTERVAL_MS = 3000
/** The minimum interval between requests, since steps may occur much faster than a user can read. */
const MIN_REQUEST_INTERVAL_MS = 400

export interface SessionSnapshot {
  /** Unset until the first response. The last value is retained, even while the harness is unreachable. */
  status?: ConversationStatus
  omissions: WebOmission[]
}

const pollers = new Map<string, SessionPoller>()

class SessionPoller {
  #snapshot: SessionSnapshot = { omissions: [] }
  #timer: number | undefined
  #isFetching = false
  #isStale = false
  readonly #listeners = new Set<() => void>()

  constructor(
    readonly app: WebAppContext,
    readonly session: string,
  ) {}

  readonly getSnapshot = (): SessionSnapshot => this.#snapshot

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener)
    pollers.set(this.session, this)
    if (this.#listeners.size === 1) this.scheduleRefresh()
    return () => {
      this.#listeners.delete(listener)
      if (this.#listeners.size === 0 && pollers.get(this.session) === this) pollers.delete(this.session)
    }
  }

  /** Marks the snapshot as stale, and schedules a request. */
  readonly scheduleRefresh = (): void => {
    if (this.#isStale) return
    this.#isStale = true
    if (!this.#isFetching) this.#scheduleFetch(this.#snapshot.status ? MIN_REQUEST_INTERVAL_MS : 0)
  }

  #scheduleFetch(delayMs: number): void {
    clearTimeout(this.#timer)
    this.#timer = setTimeout(async () => {
      this.#isStale = false
      if (this.#listeners.size === 0) return
      this.#isFetching = true
      // Errors are ignored: the app itself reports an unreachable harness, and the next poll retries.
      if (!document.hidden) await this.#fetchSnapshot().catch(() => undefined)
      this.#isFetching = false
      this.#scheduleFetch(this.#isStale ? MIN_REQUEST_INTERVAL_MS : POLL_INTERVAL_MS)
    }, delayMs)
  }

  async #fetchSnapshot(): Promise<void> {
    const { app, session } = this
    const previousSnapshot = this.#snapshot
    const status = await sendRequest(app, 'status', { session })
    if (JSON.stringify(status) === JSON.stringify(previousSnapshot.status)) return
    const hasNewOmissions = status.cutsVersion !== '' && status.cutsVersion !== previousSnapshot.status?.cutsVersion
    this.#snapshot = {
      status,
      omissions: hasNewOmissions ? await sendRequest(app, 'cuts', { session }) : previousSnapshot.omissions,
    }
    for (const listener of this.#listeners) listener()
  }
}

export const refreshAllSessions = (): void => {
  for (const poller of pollers.values()) poller.scheduleRefresh()
}

/** Returns the snapshot of the session `props.sessionId`. All components of a conversation share one poller. */
export function useSessionSnapshot(props: SessionProps): SessionSnapshot {
  const app = useApp()
  const progress = useProgress(props)
  const { sessionId } = props
  const poller = useMemo(() => {
    const sharedPoller = pollers.get(sessionId) ?? new SessionPoller(app, sessionId)
    pollers.set(sessionId, sharedPoller)
    return sharedPoller
  }, [app, sessionId])
  useEffect(() => {
    if (progress) poller.scheduleRefresh()
  }, [poller, progress])
  return useSyncExternalStore(poller.subscribe, poller.getSnapshot)
}
