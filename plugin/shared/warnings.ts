// Reports errors to the user: on stderr, since the harness's logger prints nothing, and in the web app.

import { getErrorMessage } from './values.js'

/** The warnings that each plugin entry has reported since it was last loaded, by entry id. */
export const warningsByEntry = new Map<string, string[]>()

/** Prints `message`, unless a message for `topic` has already been printed. */
export type Notify = (topic: string, message: string) => void

export function createNotifier(entryId: string): Notify {
  const reportedTopics = new Set<string>()
  return (topic, message) => {
    if (reportedTopics.has(topic)) return
    reportedTopics.add(topic)
    warningsByEntry.set(entryId, [...(warningsByEntry.get(entryId) ?? []), message])
    process.stderr.write(`${entryId}: ${message.replace(/\s*\n\s*/g, ' ')}\n`)
  }
}

/**
 * Runs `operation`. If it throws or rejects, reports `consequence` and the error message to the user once, and returns
 * `undefined`.
 */
export interface FailOpenRunner {
  <Value>(consequence: string, operation: () => Promise<Value>): Promise<Value | undefined> | undefined
  <Value>(consequence: string, operation: () => Value): Value | undefined
}

export function createFailOpenRunner(notify: Notify): FailOpenRunner {
  function tryOrWarn(consequence: string, operation: () => unknown): unknown {
    const reportError = (error: unknown): void => notify(consequence, `${consequence}: ${getErrorMessage(error)}`)
    try {
      const result = operation()
      return result instanceof Promise ? result.catch(reportError) : result
    } catch (error) {
      reportError(error)
      return undefined
    }
  }
  return tryOrWarn as FailOpenRunner
}
