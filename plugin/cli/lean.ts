// `lean`: reports how the `lean-mode` plugin entry transforms a list of tools.
import { estimateTokens, type LeanTools, leanTools, type Tool } from '../../index.js'
import { getAgentOptions, readConfig } from '../config/lean.js'
import { isMcpTool, splitToolName } from '../host/tool-name.js'
import { formatInteger, formatPercent } from '../shared/format.js'
import { getInputLabel, readText } from './input.js'
import { type LoggedToolList, readLoggedTools } from './logged-tools.js'
import { type CommandOutput, formatLines, formatTable } from './output.js'
import type { ConfigOptions } from './setup/profiles.js'
import { parseToolList, type ToolList } from './tool-list.js'

const MAX_TOOL_COUNT = 10_000
const NO_SERVER_LABEL = '(no server)'
const LOGGED_TOOLS_ADVICE = 'That is what the Lean mode preset does; otherwise these tools stay as they are.'
const TOOL_LIST_ADVICE = 'To defer them as MCP tools, give --server.'

interface LeanCommandOptions extends ConfigOptions {
  level?: string
  budgetTokens?: number
  include?: string[]
  pin?: string[]
  server?: string
  /** The session log directory, or `true` for the harness's default. */
  sessions?: string | true
  show?: boolean
}

/** Reads tool lists from `files` or stdin. Without either, returns the user's logged tools and their config. */
async function readToolInput(
  files: string[],
  options: LeanCommandOptions,
): Promise<{ toolLists: ToolList[]; loggedTools?: LoggedToolList }> {
  const { sessions, server } = options
  if (sessions !== undefined && files.length > 0) throw new Error('give either files or --sessions')
  if (files.length > 0)
    return {
      toolLists: await Promise.all(files.map(async (file) => parseToolList(await readText(file), file, server))),
    }
  const stdinText = sessions !== undefined || process.stdin.isTTY ? '' : await readText(undefined)
  if (stdinText !== '') return { toolLists: [parseToolList(stdinText, undefined, server)] }
  const loggedTools = await readLoggedTools(sessions === true ? undefined : sessions, options)
  return { toolLists: [loggedTools], loggedTools }
}

export async function runCommand(files: string[], options: LeanCommandOptions) {
  const { level, budgetTokens, include, pin, show } = options
  const flagOverrides = Object.entries({ level, budgetTokens, include, pin }).filter(([, value]) => value !== undefined)
  const { toolLists, loggedTools } = await readToolInput(files, options)
  // The metrics assume a conversation without a preset.
  const config = readConfig({ ...loggedTools?.config, ...Object.fromEntries(flagOverrides), presets: undefined })
  const inputLabel = loggedTools ? 'the session logs' : files.map(getInputLabel).join(', ') || 'stdin'
  const tools = validateTools(
    toolLists.flatMap((list) => list.tools),
    inputLabel,
  )
  const notes = toolLists.flatMap((list) => list.notes)
  if (!config.include && !tools.some(({ name }) => isMcpTool(name))) {
    config.include = ['*']
    notes.push(
      `No name starts with mcp__, so this is with include: ['*']. ${loggedTools ? LOGGED_TOOLS_ADVICE : TOOL_LIST_ADVICE}`,
    )
  }

  const projection = leanTools(tools, getAgentOptions(config))
  const servers = computeServerMetrics(tools, projection)
  const { deferred, tokensBefore, tokensAfter, shrunk, ...visibleSchemas } = projection
  const total = { tools: tools.length, deferred: deferred.length, tokensBefore, tokensAfter, shrunk: shrunk.length }
  const sharedTokens = Math.max(0, total.tokensAfter - servers.reduce((sum, row) => sum + row.tokensAfter, 0))
  const tableLines = formatTable([
    ['Server', 'Tools', 'Shrunk', 'Deferred', 'Tokens before', 'After', 'Share'],
    ...servers.map((row) => formatTableRow(row.server, row)),
    ...(visibleSchemas.catalog
      ? [['(catalog header, lookup tools)', '', '', '', '', formatInteger(sharedTokens)]]
      : []),
    formatTableRow('Total, estimated', total),
  ])
  const data = {
    level: config.level,
    ...total,
    sharedTokens,
    servers,
    notes,
    log: loggedTools?.log,
    ...(show && { shown: visibleSchemas }),
  }
  const modelVisibleText = `${visibleSchemas.catalog && `${visibleSchemas.catalog}\n\n`}${JSON.stringify(visibleSchemas.tools, null, 2)}`
  return { data, text: formatLines(show ? modelVisibleText.split('\n') : tableLines), notes } satisfies CommandOutput
}

function validateTools(tools: Tool[], inputLabel: string): Tool[] {
  if (tools.length === 0) throw new Error(`found no tools in ${inputLabel}`)
  if (tools.length > MAX_TOOL_COUNT)
    throw new Error(`${formatInteger(tools.length)} tools are over the limit of ${formatInteger(MAX_TOOL_COUNT)}`)
  for (const [name, sameNameTools] of Map.groupBy(tools, (tool) => tool.name)) {
    if (sameNameTools.length > 1)
      throw new Error(`${sameNameTools.length} tools are named ${name}, but a name must be unique`)
  }
  return tools
}

const getServerName = (name: string): string => splitToolName(name).server ?? NO_SERVER_LABEL

/** Returns metrics per server of `tools`, largest first. `tokensAfter` counts its declarations and catalog lines. */
function computeServerMetrics(tools: Tool[], projection: LeanTools) {
  const toolNames = new Set(tools.map(({ name }) => name))
  const shrunk = new Set(projection.shrunk)
  const deferred = new Set(projection.deferred)
  const declarationsByServer = Map.groupBy(
    projection.tools.filter(({ name }) => toolNames.has(name)),
    ({ name }) => getServerName(name),
  )
  const catalogLinesByServer = Map.groupBy(projection.catalog.split('\n'), (line) => {
    const name = /^(?:- )?([^\s(]*)/.exec(line)?.[1] ?? ''
    return isMcpTool(name) || toolNames.has(name) ? getServerName(name) : undefined
  })
  const estimateSchemaTokens = (tools: Tool[] | undefined): number =>
    tools ? estimateTokens(JSON.stringify(tools)) : 0
  const rows = [...Map.groupBy(tools, ({ name }) => getServerName(name))].map(([server, serverTools]) => ({
    server,
    tools: serverTools.length,
    shrunk: serverTools.filter(({ name }) => shrunk.has(name)).length,
    deferred: serverTools.filter(({ name }) => deferred.has(name)).length,
    tokensBefore: estimateSchemaTokens(serverTools),
    tokensAfter:
      estimateSchemaTokens(declarationsByServer.get(server)) +
      estimateTokens(catalogLinesByServer.get(server)?.join('\n') ?? ''),
  }))
  return rows.sort((a, b) => b.tokensBefore - a.tokensBefore)
}

function formatTableRow(name: string, row: Omit<ReturnType<typeof computeServerMetrics>[number], 'server'>): string[] {
  const counts = [row.tools, row.shrunk, row.deferred, row.tokensBefore, row.tokensAfter]
  return [name, ...counts.map(formatInteger), formatPercent(row.tokensAfter, row.tokensBefore)]
}
