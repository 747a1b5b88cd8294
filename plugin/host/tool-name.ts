// Parses the harness's names for MCP tools: `mcp__server__tool`. The web client uses this too.

const MCP_PREFIX = 'mcp__'
const MCP_NAME_PATTERN = new RegExp(`^${MCP_PREFIX}(.+?)__(.+)$`, 's')

/** The pattern that matches every MCP tool. */
export const ALL_MCP_TOOLS = `${MCP_PREFIX}*`

export const isMcpTool = (name: string): boolean => name.startsWith(MCP_PREFIX)

/** Returns the prefix of the names of all tools of `server`. */
export const getServerPrefix = (server: string): string => `${MCP_PREFIX}${server}__`

/** Splits `name` into its server and its tool. `server` is undefined for a tool that is not an MCP tool. */
export function splitToolName(name: string): { server?: string; tool: string } {
  const [, server, tool = name] = MCP_NAME_PATTERN.exec(name) ?? []
  return { server, tool }
}
