// Builds the status of one conversation, for the status line under the composer.
import { native } from '../../index.js'
import { isSubagent } from '../host/session.js'
import { sampleContexts } from '../shared/charts.js'
import { ENTRY_IDS } from '../shared/entry-ids.js'
import type { ConversationStatus, PluginProblem } from '../shared/protocol.js'
import { getErrorMessage } from '../shared/values.js'
import { getEntryConfig, type HarnessState } from './harness.js'
import { getConversationView } from './views.js'

export async function getStatus(harness: HarnessState, sessionId: string): Promise<ConversationStatus> {
  const problems = listProblems(harness)
  const notices = [...harness.pluginStatuses.values()]
    .flatMap((pluginStatus) => pluginStatus.getWarnings())
    .filter((warning) => !problems.some(({ cause }) => warning.includes(cause)))
  const services = harness.pluginStatuses.get('dsh-tool-offload')?.services
  if (!services) return { problems, notices, switch: 'unavailable', figures: null, cutsVersion: '' }

  const view = await getConversationView(harness, sessionId)
  const { config, errorMessage } = getEntryConfig(harness, 'dsh-tool-offload')
  const isOff = await services.eligibility.isSwitchedOff(view.session, view.omissionTracker)
  const conversationSwitch = isOff ? 'off' : 'on'
  // If the ledger cannot be read, the page still receives the omission version and the switch state.
  const summary = await view.getSummary(services.telemetry).catch((error) => {
    notices.push(`the ledger cannot be read: ${getErrorMessage(error)}`)
  })
  return {
    problems,
    notices,
    switch: errorMessage !== undefined || !config.enabled ? 'unavailable' : conversationSwitch,
    isSubagent: isSubagent(view.session),
    figures: summary ? { unit: summary.unit, total: summary.total, contexts: sampleContexts(summary.contexts) } : null,
    cutsVersion: `${view.omissions.length} ${view.omissions.reduce((sum, { seq }) => sum + seq, 0)}`,
  }
}

function listProblems(harness: HarnessState): PluginProblem[] {
  try {
    native()
  } catch (error) {
    return [{ kind: 'core', cause: getErrorMessage(error) }]
  }
  const configProblems = ENTRY_IDS.flatMap((entryId): PluginProblem[] => {
    const { errorMessage } = getEntryConfig(harness, entryId)
    return errorMessage === undefined ? [] : [{ kind: 'config', row: entryId, cause: errorMessage }]
  })
  const pauses = harness.pluginStatuses.get('dsh-tool-offload')?.getPauses?.() ?? []
  return [...configProblems, ...pauses.map((pause): PluginProblem => ({ kind: 'pause', ...pause }))]
}
