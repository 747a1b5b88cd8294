// Reads the origin and the model of a session.
import type { Agent, ModelRoute, Session } from './types.js'

export const isSubagent = ({ header }: Session): boolean => header.origin === 'subagent'

/** Returns the provider and the model of the last request of an agent, which may differ from its options. */
export function getModelRoute({ session, options }: Agent): ModelRoute {
  const { provider, model } = session.requestHeader?.()?.config ?? options
  return { provider, model }
}
