// A plugin entry for `doctor --live`. It registers tools with the names of an MCP server's, which can be deferred.
import type { Context } from '../../host/types.js'

export const PROBE_TOOL = 'mcp__doctor__echo'
export const PROBE_RESULT = 'The deferred tool ran.'

export const name = 'doctor-probe-tools'
export const inject = ['tools']

export function apply(ctx: Context): void {
  ctx.tools.register<string>({
    name: PROBE_TOOL,
    description: 'Returns a fixed sentence.',
    parameters: { type: 'object', properties: { note: { type: 'string', description: 'Any text.' } } },
    output: { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] },
    execute: async () => PROBE_RESULT,
  })
}
