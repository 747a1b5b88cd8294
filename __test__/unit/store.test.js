// The on-disk store: the originals and the ledger.
import assert from 'node:assert/strict'
import { readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { DAY_MS, StoreDirectory } from '../../dist/runtime/store.js'
import { appendLines } from '../../dist/runtime/telemetry/ledger.js'
import { native } from '../../index.js'
import { createOffloadEntry, ROOT, Sandbox } from '../support/harness.js'
import { parseExcerptId, SOURCE, TASK } from '../support/offload.js'
import { formatReadResult, ScriptedConversation } from '../support/scripted.js'

const V1_STORE_DIRECTORY = join(ROOT, '__test__', 'fixtures', 'store-v1')
const [READ_ID, PAGE_ID] = ['75f9b7583d9ae4aab4b3', 'e23c754502ed8c9afe14']
const readLedgerSummary = (root) => native().readLedgerSummary(root, new (native().ConfiguredPrices)('{}'), 0)
const saveOriginal = async (root, path) =>
  parseExcerptId(await new ScriptedConversation({}, { root }).addUserMessage(TASK).read(path, SOURCE))

test('the originals, the switch and the ledger of a format 1 store are readable', async () => {
  const scripted = new ScriptedConversation({}, { root: V1_STORE_DIRECTORY })
  assert.match(
    await scripted.recall(READ_ID, { lines: '41' }),
    /\n\[… 1-40]\n41: export const 值40 = 40\n\[… 42-120]\n/,
  )
  assert.match(await scripted.recall(PAGE_ID, { lines: '@2000-2020' }), /\n\[… @\d+-2000].{20}\[… @2020-/)
  for (const id of [READ_ID, PAGE_ID]) {
    const stripFirstLine = (text) => text.slice(text.indexOf('\n'))
    assert.equal(
      stripFirstLine(await scripted.recall(id)),
      stripFirstLine(readFileSync(join(V1_STORE_DIRECTORY, 'originals', id), 'utf8')),
    )
  }
  assert.ok(
    new StoreDirectory(V1_STORE_DIRECTORY).isSwitchedOff(
      readFileSync(join(V1_STORE_DIRECTORY, 'session.txt'), 'utf8').trim(),
    ),
  )

  const { unreadable, total } = await readLedgerSummary(V1_STORE_DIRECTORY)
  assert.deepEqual(
    [unreadable, total.counts.shrunk, total.counts.recalls, total.results.tokens.input],
    [0, 2, 1, 1042 + 379],
  )
})

test('the guard refuses to overwrite a file excerpted in a format 1 store', async () => {
  const lineMatches = readFileSync(join(V1_STORE_DIRECTORY, 'originals', READ_ID), 'utf8').matchAll(/^\d+: (.*\n)/gm)
  const text = [...lineMatches].map((lineMatch) => lineMatch[1]).join('')
  const sandbox = new Sandbox({ 'a.js': text })
  const scripted = new ScriptedConversation({}, { cwd: sandbox.project, root: V1_STORE_DIRECTORY })
  const header = `[excerpt id=${READ_ID} shows 7% of 60 KB; fetch any […] range with offload_recall]`
  scripted.addResult(
    scripted.addReply('read', { file_path: 'a.js' }),
    `${header}\n${formatReadResult('a.js', text).replace(/^2: .*/m, '[… 2]')}`,
  )
  assert.match(
    await scripted.getRefusal('write', { file_path: 'a.js', content: '' }),
    new RegExp(`id=${READ_ID} lines="2"`),
  )
})

test('an original is stored compressed, and recalling a corrupt or newer-format file reports the error', async () => {
  const { home } = new Sandbox()
  const id = await saveOriginal(home, 'a.js')
  const path = join(home, 'originals', id)
  const storedContent = readFileSync(path, 'latin1')
  assert.ok(storedContent.length < SOURCE.length / 5)
  for (const [content, expectedMessage] of [
    [storedContent.slice(0, -2), /damaged/],
    [`${storedContent.slice(0, -40)}x${storedContent.slice(-39)}`, /damaged/],
    ['', /damaged/],
    [storedContent.replace('"v":2', '"v":3'), /format 3, from a later release/],
  ]) {
    writeFileSync(path, content, 'latin1')
    await assert.rejects(new ScriptedConversation({}, { root: home }).recall(id), expectedMessage)
  }
})

test('originals are kept by default, and store.retentionDays deletes only expired originals', async () => {
  const sandbox = new Sandbox()
  const root = join(sandbox.home, 'tool-offload')
  const [expiredId, recentId] = [await saveOriginal(root, 'old.js'), await saveOriginal(root, 'fresh.js')]
  writeFileSync(join(root, 'originals', 'notes.txt'), '')
  const expiredTime = new Date(Date.now() - 31 * DAY_MS)
  for (const name of [expiredId, 'notes.txt']) utimesSync(join(root, 'originals', name), expiredTime, expiredTime)
  await sandbox.run({ rows: [createOffloadEntry()] })
  assert.equal(readdirSync(join(root, 'originals')).length, 3)
  await sandbox.run({ rows: [createOffloadEntry({ store: { retentionDays: 30 } })] })
  assert.deepEqual(readdirSync(join(root, 'originals')), [recentId, 'notes.txt'])
})

test('the ledger stays within its size limit, keeps the latest entries in order, and skips an incomplete line', async () => {
  const { home } = new Sandbox()
  const appendRequest = (inputTokens) =>
    appendLines(
      home,
      `${JSON.stringify({ v: 2, time: 1, session: 'a', event: 'model.request', inputTokens, outputTokens: 0 })}\n`,
      40_000,
    )
  for (let count = 0; count < 3000; count++) appendRequest(count)
  writeFileSync(join(home, 'ledger.jsonl'), '{"v":1,"time":3', { flag: 'a' })
  appendRequest(3000)
  assert.ok(readdirSync(home).reduce((sum, name) => sum + statSync(join(home, name)).size, 0) <= 40_000)
  const { contexts, unreadable } = await readLedgerSummary(home)
  assert.equal(unreadable, 1)
  assert.ok(contexts.length > 200 && contexts.every(([size], index) => size === 3001 - contexts.length + index))
})
