// Learning which deferred tools a user calls, in the real harness.
import assert from 'node:assert/strict'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { createLeanEntry, createMcpEntry, createOffloadEntry, Sandbox } from '../support/harness.js'
import { callDeferredTool, getCachePrefix, getToolNames, lookUpTools } from '../support/lean.js'
import { callTool } from '../support/model.js'
import { readLedger } from '../support/offload.js'

const ECHO = 'mcp__everything__echo'
const SECRET = 'a word of the user'
const getMcpNames = (request) => getToolNames(request).filter((name) => name.startsWith('mcp__'))
const createEntries = (config) => [createLeanEntry({ level: 'deferred', ...config }), createMcpEntry('everything')]

/** Returns the reply to `request` of a model that calls the echo tool once per conversation, in the fewest steps. */
function callEchoOnce(request) {
  const args = { message: SECRET }
  const steps = getMcpNames(request).includes(ECHO)
    ? [callTool(ECHO, args)]
    : [lookUpTools(ECHO), callDeferredTool(ECHO, args)]
  return steps[request.results.length]
}

async function runEachConversation({ open, input }) {
  const ids = []
  for (const id of input.conversations) {
    const conversation = await open(id ?? undefined)
    await conversation.say('Go.')
    ids.push(conversation.id)
  }
  return ids
}

/** Runs `conversations`, each an id to resume or null for a new one. Returns their ids and last requests. */
async function runConversations(sandbox, rows, conversations) {
  const {
    requests,
    returned: ids,
    stderr,
  } = await sandbox.run({ rows, steps: callEchoOnce, drive: runEachConversation, input: { conversations } })
  return { ids, stderr, lastRequests: ids.map((id) => requests.findLast(({ session }) => session === id)) }
}

function writeLedger(sandbox, name, text) {
  mkdirSync(join(sandbox.home, 'tool-offload'), { recursive: true })
  writeFileSync(join(sandbox.home, 'tool-offload', name), text)
}

/** Three conversations that used the tool, as the first release recorded them. */
const V1_LEDGER = ['a', 'b', 'c']
  .map((session, time) => ({ v: 1, time, session, event: 'offload.skipped', tool: ECHO, reason: 'tool-not-allowed' }))
  .map((entry) => `${JSON.stringify(entry)}\n`)
  .join('')

test('a tool used in three conversations is declared in the next, and a resumed conversation keeps its tools', async () => {
  const sandbox = new Sandbox()
  const firstRun = await runConversations(sandbox, createEntries(), [null, null, null, null])
  assert.deepEqual(firstRun.lastRequests.map(getMcpNames), [[], [], [], [ECHO]])
  assert.deepEqual(firstRun.lastRequests[3].results, [`Echo: ${SECRET}`])
  assert.doesNotMatch(firstRun.lastRequests[3].system, / echo\b/)

  const secondRun = await runConversations(sandbox, createEntries(), [firstRun.ids[0], null])
  assert.deepEqual(
    secondRun.lastRequests.map(getCachePrefix),
    [firstRun.lastRequests[0], firstRun.lastRequests[3]].map(getCachePrefix),
  )
  const choices = readLedger(sandbox).filter(({ event }) => event === 'lean.familiar')
  assert.deepEqual(
    choices.map(({ tools }) => tools),
    [[ECHO]],
  )
  assert.ok(!readFileSync(join(sandbox.home, 'tool-offload', 'ledger.jsonl'), 'utf8').includes(SECRET))

  writeLedger(sandbox, 'ledger.jsonl', '')
  const runAfterReset = await runConversations(sandbox, createEntries(), [firstRun.ids[3], null])
  assert.deepEqual(runAfterReset.lastRequests.map(getMcpNames), [[ECHO], []])
})

test('a v1 ledger makes a tool familiar, unless telemetry is off or the tool exceeds familiarTokens', async () => {
  for (const [rows, expected] of [
    [createEntries(), [ECHO]],
    [createEntries({ familiarTokens: 10 }), []],
    [[createOffloadEntry({ telemetry: { enabled: false } }), ...createEntries()], []],
  ]) {
    const sandbox = new Sandbox()
    writeLedger(sandbox, 'ledger-1-1.jsonl', `${V1_LEDGER}{"v":1,"tool":"mcp__torn`)
    assert.deepEqual(getMcpNames((await runConversations(sandbox, rows, [null])).lastRequests[0]), expected)
  }
})

test('an unreadable ledger disables only familiar tools, with one warning', async () => {
  const sandbox = new Sandbox()
  mkdirSync(join(sandbox.home, 'tool-offload', 'ledger-1-1.jsonl'), { recursive: true })
  const { lastRequests, stderr } = await runConversations(sandbox, createEntries(), [null, null])
  assert.equal(lastRequests[1].last, `Echo: ${SECRET}`)
  assert.equal(stderr.match(/^lean-mode: no tool is familiar: /gm).length, 1)
})

test('tool use by subagents is recorded once, under the parent conversation', async () => {
  const sandbox = new Sandbox()
  const delegate = callTool('subagent', { description: 'Echo', prompt: 'Brief: echo', run_in_background: false })
  const isChild = ({ users }) => users.some((text) => text.startsWith('Brief:'))
  const { requests, returned } = await sandbox.run({
    rows: createEntries(),
    steps: (request) => (isChild(request) ? callEchoOnce(request) : [delegate, delegate][request.results.length]),
    drive: async ({ ctx, open }) => {
      let remainingCount = 2
      const bothCallsFinished = new Promise((resolve) =>
        ctx.on('tools/result', ({ name }) => name === 'lean_call' && --remainingCount === 0 && resolve()),
      )
      const { id, say } = await open()
      await Promise.all([say('Go.'), bothCallsFinished])
      return id
    },
  })
  assert.equal(new Set(requests.map(({ session }) => session)).size, 3)
  const usageEvents = readLedger(sandbox).filter(({ event }) => event === 'lean.used')
  assert.deepEqual(
    usageEvents.map(({ session }) => session),
    [returned],
  )
})
