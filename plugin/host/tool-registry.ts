// Looks up registered tools, whether the agent calls them directly or from a Code Mode program.
import type { Agent, RegisteredTool, Tools } from './types.js'

/** Returns the tool `name` as `agent` can reach it. Throws if the host has no way to look up a tool. */
export function findTool(tools: Tools, name: string, agent: Agent): RegisteredTool | undefined {
  // On hosts that have `getRegistration`, `get` finds only `run_code` in Code Mode.
  if (typeof tools.getRegistration === 'function') return tools.getRegistration(name, agent)
  if (typeof tools.get === 'function') return tools.get(name, agent)
  throw new Error('the harness has neither tools.getRegistration nor tools.get')
}

/** Returns the names of the tools that `agent` can reach, or of the global tools if `agent` is `undefined`. */
export function listToolNames(tools: Tools, agent: Agent | undefined): string[] {
  // The private indexes come first. `getAll` omits Code Mode bindings, and `schemas` deep-copies every schema.
  const index = tools.visible?.(agent) ?? tools.view?.(agent).visible
  if (index instanceof Map) return [...index.keys()]
  const definitions = tools.getAll?.(agent) ?? tools.schemas?.(agent) ?? []
  return definitions.map(({ name }) => name)
}
