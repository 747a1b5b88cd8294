// Shared helpers for the tests of the `lean-mode` entry.
import { join } from 'node:path'
import { createMcpEntry, isHostAtLeast, ROOT } from './harness.js'
import { callTool } from './model.js'

export const lookUpTools = (...names) => callTool('lean_search', { names })

export const callDeferredTool = (name, args = {}) => callTool('lean_call', { name, arguments: args })

/** Returns one reply with the calls of all `replies`. */
export const combineReplies = (...replies) => ({ calls: replies.flatMap(({ calls }) => calls) })

export const getToolNames = ({ tools }) => tools.map(({ name }) => name)

export const findDeclaration = ({ tools }, name) => tools.find((tool) => tool.name === name)

/** Returns the effective system prompt. 0.2.1 appends a changed one to `messages`; later hosts, changed sections. */
export function getSystemPrompt({ system, messages }) {
  const updates = messages.filter(({ role, text }) => role === 'system' && text).map(({ text }) => text)
  return isHostAtLeast('0.2.3') ? [system, ...updates].join('\n\n') : (updates.at(-1) ?? system)
}

/** Returns whether the Code Mode prompt `system` declares a binding for the tool `name`, in either format. */
export const hasBinding = (system, name) =>
  [`  ${name}: `, `  "${name}": `, `tools.${name}: (`, `tools["${name}"]: (`].some((linePrefix) =>
    system.includes(`\n${linePrefix}`),
  )

/** Returns the part of `request` before the messages, which must not change for a provider cache hit. */
export const getCachePrefix = (request) => JSON.stringify([getSystemPrompt(request), request.tools])

export function createChangingServerEntry() {
  const entry = createMcpEntry('changing')
  return { ...entry, config: { ...entry.config, args: [join(ROOT, '__test__', 'support', 'changing-server.js')] } }
}

/** Runs the named `steps`, and returns the run with each step's results under its name in `stepResults`. */
export async function runSteps(sandbox, steps, options) {
  const run = await sandbox.run({ ...options, steps: Object.values(steps) })
  const results = [...run.results]
  const resultEntries = Object.entries(steps).map(([name, { calls }]) => [
    name,
    results.splice(0, calls.length).join('\n=====\n'),
  ])
  return { ...run, stepResults: Object.fromEntries(resultEntries) }
}
