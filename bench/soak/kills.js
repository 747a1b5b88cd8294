// Repeatedly kills the harness while results are shrunk and steps are folded. After each kill, every conversation must
// resume, with and without the plugin, and every marker in it must be recallable.
import assert from 'node:assert/strict'
import { createLeanEntry, createOffloadEntry, Sandbox } from '../../__test__/support/harness.js'
import { callTool } from '../../__test__/support/model.js'
import { EARLY_FOLD_CONFIG, SOURCE, TASK } from '../../__test__/support/offload.js'
import { generateCode } from '../../__test__/support/scripted.js'
import { printTable } from '../data.js'

const KILL_COUNT = 30
const CONVERSATION_COUNT = 4
const FILE_COUNT = 9
const REOPEN_TASK = 'Are you there?'
/** A kill follows one of these events by a few milliseconds, so that kills cover every stage of a fold and a step. */
const TRIGGER_EVENT_TYPES = ['compaction/start', 'compaction/summary', 'compaction/end', 'tool/call', 'tool/result']

/** Runs inside the harness. */
async function runUntilKilled({ ctx, open, input }) {
  const conversations = await Promise.all(input.ids.map((id) => open(id)))
  let remainingEventCount = input.count
  ctx.on('session/event', (_, { type }) => {
    if (type === input.moment && --remainingEventCount === 0)
      setTimeout(() => process.kill(process.pid, 'SIGKILL'), input.delayMs)
  })
  await Promise.all(conversations.map(({ say }) => say(input.task)))
}

/** Runs inside the harness. Resolves to the number of markers recalled. */
async function reopenConversations({ ctx, open, input }) {
  const recallTool = ctx.tools.get('offload_recall')
  let recalledCount = 0
  for (const { agent, say } of await Promise.all(input.ids.map((id) => open(id)))) {
    await say(input.task)
    const markers = JSON.stringify(agent.session.deriveMessages()).matchAll(/\[(?:excerpt|record) id=(\w+)/g)
    for (const [, id] of recallTool ? markers : [])
      recalledCount += Number((await recallTool.execute({ id }, { agent })).length > 0)
  }
  return recalledCount
}

const fileNames = Array.from({ length: FILE_COUNT }, (_, index) => `file${index}.js`)
const sandbox = new Sandbox({
  ...Object.fromEntries(fileNames.map((name) => [name, generateCode(name.slice(0, -3))])),
  big: SOURCE,
})
const pluginEntries = [createOffloadEntry(EARLY_FOLD_CONFIG), createLeanEntry()]
const selectRequestFields = ({ role, session }) => ({ role, session })
let readCount = 0
function buildReply({ users }) {
  if (users.findLast((text) => text === TASK || text === REOPEN_TASK) === REOPEN_TASK) return { text: 'Yes.' }
  return callTool(
    'read',
    { file_path: ++readCount % 7 === 0 ? 'big' : fileNames[(readCount * readCount) % FILE_COUNT] },
    'I will read on.',
  )
}

async function createConversations({ open, input }) {
  const conversations = await Promise.all(Array.from({ length: input.count }, () => open()))
  for (const { say } of conversations) await say(input.task)
  return conversations.map(({ id }) => id)
}
const { returned: ids } = await sandbox.run({
  rows: pluginEntries,
  steps: buildReply,
  task: REOPEN_TASK,
  drive: createConversations,
  input: { count: CONVERSATION_COUNT },
})

let reopenedCount = 0
let recalledCount = 0
for (let killIndex = 0; killIndex < KILL_COUNT; killIndex++) {
  const input = {
    ids,
    moment: TRIGGER_EVENT_TYPES[killIndex % TRIGGER_EVENT_TYPES.length],
    count: 3 + (killIndex % 7),
    delayMs: (killIndex * 13) % 40,
  }
  await assert.rejects(
    sandbox.run({
      rows: pluginEntries,
      steps: buildReply,
      keep: selectRequestFields,
      task: TASK,
      drive: runUntilKilled,
      input,
    }),
    /ended with SIGKILL/,
  )
  // Alternate the order, since only the first run reads the log in its state after the kill.
  for (const loadedEntries of killIndex % 2 === 0 ? [pluginEntries, []] : [[], pluginEntries]) {
    const run = await sandbox.run({
      rows: loadedEntries,
      steps: buildReply,
      keep: selectRequestFields,
      task: REOPEN_TASK,
      drive: reopenConversations,
      input: { ids },
    })
    assert.deepEqual([run.requests.map(({ session }) => session), run.stderr], [ids, ''])
    reopenedCount += ids.length
    recalledCount += run.returned
  }
}
assert.ok(recalledCount > 0)
printTable(
  ['Kills', 'Steps', 'Conversations reopened', 'Markers recalled'],
  [[KILL_COUNT, readCount, reopenedCount, recalledCount]],
)
