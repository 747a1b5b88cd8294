// Reads the user's tools from the newest session log that lists them unmodified, and their `lean-mode` config.
import { resolve } from 'node:path'
import type { LoggedToolsSearch as LoggedToolSearch } from '../../binding.cjs'
import { native } from '../../index.js'
import { getSessionsRoot } from '../host/home.js'
import { formatCount, formatInteger } from '../shared/format.js'
import { toRecord } from '../shared/values.js'
import { getSystemErrorMessage } from './input.js'
import { formatDate } from './output.js'
import type { ConfigOptions } from './setup/profiles.js'
import { findStoreDirectory, getCommonValue, loadPluginEntries } from './setup/settings.js'
import { parseToolList, type ToolList } from './tool-list.js'

const ALTERNATIVE_HINT = 'or give a file with a list of tools'

export interface LoggedToolList extends ToolList {
  /** The raw config of the `lean-mode` plugin entry. */
  config: object
  log: { file: string; time: number }
}

export async function readLoggedTools(directory: string | undefined, options: ConfigOptions): Promise<LoggedToolList> {
  const sessionsDirectory = resolve(directory ?? getSessionsRoot())
  const storeDirectory = await findStoreDirectory(options)
  const searchResult = await native()
    .findLoggedTools(sessionsDirectory, storeDirectory)
    .catch((error) => {
      throw new Error(
        `cannot read the session logs in ${sessionsDirectory}: ${getSystemErrorMessage(error)}. Give their folder with --sessions, ${ALTERNATIVE_HINT}.`,
      )
    })
  const { full: unmodifiedList, shortenedLogs } = searchResult
  if (!unmodifiedList && shortenedLogs === 0)
    throw new Error(`no log in ${sessionsDirectory} lists any tools. Have a conversation first, ${ALTERNATIVE_HINT}.`)
  if (!unmodifiedList)
    throw new Error(
      `${formatSkippedLogsNote(searchResult, 'log')} For the full list, have one conversation with that row off, ${ALTERNATIVE_HINT}.`,
    )

  const { file, time, json } = unmodifiedList
  const { tools, notes } = parseToolList(json, file, undefined)
  const configs = (await loadPluginEntries('lean-mode', options)).map(({ config }) => toRecord(config))
  return {
    tools,
    notes: [
      `These are the tools of your conversation of ${formatDate(time)}, in ${file}`,
      ...(shortenedLogs > 0
        ? [`${formatSkippedLogsNote(searchResult, 'newer log')} A server that you have added since is missing here.`]
        : []),
      ...notes,
    ],
    config: getCommonValue(configs, 'the config of lean-mode') ?? {},
    log: { file, time },
  }
}

function formatSkippedLogsNote({ shortenedLogs, shortened }: LoggedToolSearch, noun: string): string {
  const skippedNote = `Passed over: ${formatCount(shortenedLogs, noun)} in which the lean-mode row had shortened the tools, or may have.`
  if (!shortened) return skippedNote
  const formatPerRequest = (tokenCount: number): string => formatInteger(tokenCount / shortened.requests)
  return `${skippedNote} There they last took ${formatPerRequest(shortened.schemaTokensAfter)} tokens a request, and would have taken ${formatPerRequest(shortened.schemaTokensBefore)}.`
}
