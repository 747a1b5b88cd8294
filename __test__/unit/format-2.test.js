// Opens a store, a ledger and a session log that release 75fdee1 wrote in format 2.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { native } from '../../index.js'
import { ROOT, Sandbox } from '../support/harness.js'
import { toJsonLines } from '../support/ledger.js'
import { SOURCE } from '../support/offload.js'
import { formatReadResult, generateCode, ScriptedConversation } from '../support/scripted.js'

const STORE_DIRECTORY = join(ROOT, '__test__', 'fixtures', 'store-v2')
const RECORD_ID = '060ac26320c782d1be1e'
const EXCERPT_ID = 'ac318fe3cc21819eda3f'
const REPEAT_ID = '2300e248755ba56c65d0'
const [HEADER, ...EVENTS] = readFileSync(join(STORE_DIRECTORY, 'session.jsonl'), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line))

/** Returns the stored conversation, resumed in `workingDirectory`. */
function resumeConversation(workingDirectory = HEADER.cwd) {
  const scripted = new ScriptedConversation({}, { cwd: workingDirectory, root: STORE_DIRECTORY })
  scripted.log = []
  for (const { type, data, surfaceOp } of EVENTS) scripted.add(type, data, surfaceOp)
  return scripted
}

const removeFirstLine = (text) => text.slice(text.indexOf('\n') + 1)

test('the markers of a format 2 log are parsed as a fold, an excerpt and a repeat', () => {
  const omissions = new (native().OmissionTracker)()
  omissions.applyEvents(Buffer.from(toJsonLines(EVENTS)))
  assert.deepEqual(
    omissions.listOmissions().map(({ kind, id }) => [kind, id]),
    [
      ['fold', RECORD_ID],
      ['excerpt', EXCERPT_ID],
      ['repeat', REPEAT_ID],
    ],
  )
})

test('recall returns the full original of a format 2 excerpt', async () => {
  const recalled = await resumeConversation().recall(EXCERPT_ID)
  assert.ok(recalled.includes(removeFirstLine(formatReadResult('big.js', SOURCE))))
})

test('recall rebuilds a format 2 repeat from its delta and the log', async () => {
  const recalled = await resumeConversation().recall(REPEAT_ID)
  const source = generateCode('a', 60).replace('aPart3', 'renamedPart')
  assert.ok(recalled.includes(removeFirstLine(formatReadResult('a.js', source))))
})

test('recall returns a step of a format 2 record', async () => {
  const recalled = await resumeConversation().recall(RECORD_ID, { lines: '1' })
  assert.ok(recalled.includes(formatReadResult('f0.js', generateCode('f0', 36))))
})

test('the guard refuses to overwrite a file that a format 2 log excerpted or folded', async () => {
  const sandbox = new Sandbox({ 'big.js': SOURCE, 'f0.js': generateCode('f0', 36) })
  const scripted = resumeConversation(sandbox.project)
  const getRefusal = (path) => scripted.getRefusal('write', { file_path: path, content: '' })
  assert.match(await getRefusal('big.js'), new RegExp(`^Not written: .*${EXCERPT_ID}`, 's'))
  assert.match(await getRefusal('f0.js'), /^Not written: you cannot see/)
})

test('a format 2 ledger sums to the totals that its release reported', async () => {
  const { unreadable, total } = await native().readLedgerSummary(
    STORE_DIRECTORY,
    new (native().ConfiguredPrices)('{}'),
    0,
  )
  assert.equal(unreadable, 0)
  assert.deepEqual(total.net.tokens, {
    input: 3240,
    cachedInput: 158124,
    cacheWrite: 0,
    output: -15,
    workerInput: 0,
    workerOutput: 0,
  })
})
