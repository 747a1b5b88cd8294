// Parses a tool list in any of the common formats into the declarations that the harness would send.
import { parse } from 'node:path'
import type { Tool } from '../../index.js'
import { getServerPrefix, isMcpTool } from '../host/tool-name.js'
import { formatCount } from '../shared/format.js'
import { getErrorMessage, toRecord } from '../shared/values.js'
import { getInputLabel, isStdin } from './input.js'

const MAX_NESTING_DEPTH = 128

export interface ToolList {
  tools: Tool[]
  notes: string[]
}

/** Parses the JSON in `text`. Adds the `mcp__server__` prefix to MCP tools, and to all tools if `server` is set. */
export function parseToolList(text: string, file: string | undefined, server: string | undefined): ToolList {
  try {
    const { entries, hasMore } = extractToolEntries(JSON.parse(text))
    const defaultServerName = isStdin(file) ? 'server' : parse(file).name
    const tools = entries.flatMap((entry, index) => {
      const tool = parseTool(entry, index)
      const prefix = server ?? ('inputSchema' in toRecord(entry) ? defaultServerName : undefined)
      return tool && prefix && !isMcpTool(tool.name)
        ? { ...tool, name: buildMcpToolName(prefix, tool.name) }
        : (tool ?? [])
    })
    const builtInToolCount = entries.length - tools.length
    const notes = [
      ...(hasMore ? ['it has a nextCursor, so it is only one page of the tools'] : []),
      ...(builtInToolCount > 0 ? [`left out ${formatCount(builtInToolCount, 'built-in tool')} without a schema`] : []),
    ]
    return { tools, notes: notes.map((note) => `${getInputLabel(file)}: ${note}`) }
  } catch (error) {
    throw new Error(
      `${getInputLabel(file)}: ${error instanceof SyntaxError ? 'it is not JSON: ' : ''}${getErrorMessage(error)}`,
    )
  }
}

const buildMcpToolName = (server: string, name: string): string =>
  `${getServerPrefix(server.replace(/[^\p{L}\d-]+/gu, '-'))}${name}`

/** Returns the entries of `json`: a bare array, or the `tools` of a request, an MCP result or a JSON-RPC response. */
function extractToolEntries(json: unknown): { entries: unknown[]; hasMore: boolean } {
  const container = toRecord(toRecord(json).result ?? json)
  const entries = Array.isArray(json) ? json : container.tools
  if (!Array.isArray(entries)) throw new Error('it must be an array of tools, or have one as tools or result.tools')
  return { entries, hasMore: Boolean(container.nextCursor) }
}

/** Parses `entry`. Returns `undefined` for a provider's built-in tool (a type and no schema), such as web search. */
function parseTool(entry: unknown, index: number): Tool | undefined {
  const { type, function: functionDefinition } = toRecord(entry)
  const fields = toRecord(functionDefinition ?? entry)
  const { name, description } = fields
  const schema = fields.parameters ?? fields.inputSchema ?? fields.input_schema
  if (schema === undefined && typeof type === 'string' && type !== 'function') return undefined
  if (typeof name !== 'string' || name === '') throw new Error(`tool ${index + 1} has no name`)
  if (description != null && typeof description !== 'string') throw new Error(`the description of ${name} is not text`)
  // OpenAI allows a function without arguments to omit its schema.
  const parameters = schema ?? (type === 'function' ? { type: 'object' } : undefined)
  if (typeof parameters !== 'object' || parameters === null || Array.isArray(parameters)) {
    throw new Error(`${name} has no schema object as parameters, inputSchema or input_schema`)
  }
  if (isDeeperThan(MAX_NESTING_DEPTH, parameters))
    throw new Error(`${name} is nested past the limit of ${MAX_NESTING_DEPTH}`)
  return { name, description: description ?? '', parameters }
}

const isDeeperThan = (maxDepth: number, value: unknown): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (maxDepth === 0 || Object.values(value).some((member) => isDeeperThan(maxDepth - 1, member)))
