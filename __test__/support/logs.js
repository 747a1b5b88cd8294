// Builds session logs in the harness's format.
import { writeHomeFile } from './cli.js'
import { Sandbox } from './harness.js'
import { toJsonLines } from './ledger.js'
import { formatReadResult, generateCode, ScriptedConversation } from './scripted.js'

const DAY_MS = 86_400_000
export const TOOLS = Array.from({ length: 150 }, (_, index) => ({
  name: `mcp__shop__action${index}`,
  description: `Does thing ${index}. ${'It has much to say about that. '.repeat(20)}`,
  parameters: { type: 'object', properties: {} },
}))

/** Returns the events of a conversation without the plugin that reads `fileCount` files. */
export function buildReadEvents(fileCount, { daysAgo = 0, tools = [] } = {}) {
  const scripted = new ScriptedConversation()
  scripted.time -= daysAgo * DAY_MS
  scripted.add('request/header', {
    header: { config: { provider: 'deepseek-official', model: 'deepseek-flash' }, tools },
  })
  scripted.addUserMessage('Survey the files')
  for (let index = 0; index < fileCount; index++) {
    scripted.addResult(
      scripted.addReply('read', { file_path: `f${index}.js` }),
      formatReadResult(`f${index}.js`, generateCode(`f${index}`)),
    )
  }
  return scripted.log
}

export const serializeLog = (events, header) =>
  toJsonLines([{ type: 'session', version: 4, id: 'a', cwd: '/p', ...header }, ...events])

export function createSandboxWithLogs(logs) {
  const sandbox = new Sandbox()
  for (const [path, text] of Object.entries(logs)) writeHomeFile(sandbox, `sessions/--p--/${path}`, text)
  return sandbox
}
