// Tests the data behind the web app: a conversation's omissions, its ledger summary, and the chart calculations.
import assert from 'node:assert/strict'
import { appendFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { Telemetry } from '../../dist/runtime/telemetry/index.js'
import { appendLines } from '../../dist/runtime/telemetry/ledger.js'
import { computeScale, groupIntoPeriods, sampleContexts } from '../../dist/shared/charts.js'
import { native } from '../../index.js'
import { Sandbox } from '../support/harness.js'
import { buildLedgerEntries, toJsonLines } from '../support/ledger.js'
import { EARLY_FOLD_CONFIG, SOURCE, TASK } from '../support/offload.js'
import { generateCode, ScriptedConversation } from '../support/scripted.js'

const prices = new (native().ConfiguredPrices)('{}')

function listOmissions({ log }) {
  const omissionTracker = new (native().OmissionTracker)()
  omissionTracker.applyEvents(Buffer.from(toJsonLines(log)))
  return omissionTracker.listOmissions()
}

/** Simulates the harness's pruner replacing the result at `seq`. */
function pruneResult(scripted, seq) {
  const message = { ...scripted.log[seq].data.message, content: [{ type: 'text', text: 'Pruned.' }] }
  return scripted.add('tool/result', { message }, { op: 'replace', start: seq, end: seq })
}

test("a session's incremental summary equals a full ledger read after appends, rotations and a deletion", async () => {
  const { home } = new Sandbox()
  const sessionLedger = new (native().SessionLedgerTailer)(home, prices, 'a')
  const assertMatchesLedger = async () =>
    assert.deepEqual(await sessionLedger.getSummary(), await native().readLedgerSummary(home, prices, 0, 'a'))
  await assertMatchesLedger()
  for (let iteration = 0; iteration < 40; iteration++) {
    appendLines(home, toJsonLines(buildLedgerEntries(iteration % 3 ? 'a' : 'b', Date.now(), 5)), 40_000)
    await assertMatchesLedger()
  }
  const { requests } = (await sessionLedger.getSummary()).total.counts
  assert.ok(requests > 0 && requests < 100, 'expected rotation to remove old entries')
  for (const name of readdirSync(home)) rmSync(join(home, name))
  await assertMatchesLedger()
})

test('after a price change, the in-memory totals equal those of the ledger', async () => {
  const { home } = new Sandbox()
  const entries = buildLedgerEntries('a', Date.now(), 5)
  const session = { header: { id: 'a' } }
  appendLines(home, toJsonLines(entries))
  const telemetry = Object.assign(new Telemetry(), { ledgerRoot: null })
  for (const entry of entries) telemetry.recordEvent(entry, session)
  assert.equal(telemetry.getProcessSummary().unit.currency, 'USD')

  telemetry.prices = new (native().ConfiguredPrices)('{ "currency": "CNY", "input": 9 }')
  const ledgerSummary = await native().readLedgerSummary(home, telemetry.prices, 0)
  for (const { unit, total } of [telemetry.getProcessSummary(), await telemetry.getSessionSummary(session)]) {
    assert.deepEqual([unit.currency, total], ['CNY', ledgerSummary.total])
  }
})

test("a session's incremental summary reads each ledger line once, and only when it is complete", async () => {
  const { home } = new Sandbox()
  const ledgerFile = join(home, 'ledger.jsonl')
  const lines = toJsonLines(buildLedgerEntries('a', Date.now(), 3))
  const sessionLedger = new (native().SessionLedgerTailer)(home, prices, 'a')
  const countRequests = async () => (await sessionLedger.getSummary()).total.counts.requests
  writeFileSync(ledgerFile, lines.slice(0, -20))
  assert.equal(await countRequests(), 2)
  // Corrupt an entry that was already read, so that reading it again would lower the count.
  writeFileSync(ledgerFile, readFileSync(ledgerFile, 'utf8').replace('model.request', 'other.request'))
  appendFileSync(ledgerFile, lines.slice(-20))
  assert.equal(await countRequests(), 3)
})

test("an omission's seq refers to the text that the model received, even if it was pruned before sending", async () => {
  const scripted = new ScriptedConversation({ strategy: 'extract' }).addUserMessage(TASK)
  await scripted.read('big.js', SOURCE)
  await scripted.read('small.js', 'let a')
  await scripted.read('other.js', generateCode('computeRefund', 900))
  const [sentOmission, unsentOmission] = listOmissions(scripted)
  assert.deepEqual(
    [sentOmission.kind, sentOmission.tool, sentOmission.subject, unsentOmission.subject],
    ['excerpt', 'read', 'big.js', 'other.js'],
  )
  pruneResult(scripted, sentOmission.seq)
  const prunedSeq = pruneResult(scripted, unsentOmission.seq)
  assert.deepEqual(
    listOmissions(scripted).map(({ seq }) => seq),
    [sentOmission.seq, prunedSeq],
  )
})

test("a fold's omission has the step range of its record, and a summary that copies the record adds none", async () => {
  const scripted = new ScriptedConversation(EARLY_FOLD_CONFIG).addUserMessage(TASK)
  for (let index = 0; index < 12; index++) await scripted.read(`f${index}.js`, generateCode(`f${index}`))
  const [{ record, last }] = scripted.decider.planFolds(scripted.conversation)
  const [, first, end] = /steps (\d+)-(\d+)/.exec(record).map(Number)
  scripted.compact(2, pruneResult(scripted, last), record)
  scripted.compact(scripted.log.length - 1, scripted.log.length - 1, record)
  assert.deepEqual(
    listOmissions(scripted).map(({ kind, steps }) => [kind, steps]),
    [['fold', [first, end]]],
  )
})

test('a chart scale has round ticks, and its range includes zero and every value', () => {
  assert.deepEqual(computeScale([0.3, 0.07]).ticks, [0, 0.1, 0.2, 0.3])
  for (const values of [[], [0], [-3e-7], [-12, 950], [1e9, 4], [0.6]]) {
    const { ticks, y } = computeScale(values)
    assert.ok(ticks.includes(0) && ticks.length >= 2 && ticks.length <= 6, String(values))
    assert.ok(values.every((value) => y(value) > -1e-9 && y(value) < 100 + 1e-9))
  }
})

test('chart periods preserve the total and number at most 60, and samples include both endpoints', () => {
  for (const first of ['2027-01-31', '2026-12-03', '2026-12-02', '1970-01-01']) {
    const periods = groupIntoPeriods([
      { day: first, saved: 1 },
      { day: '2027-01-31', saved: 2 },
    ])
    assert.ok(periods.length >= 7 && periods.length <= 60)
    assert.equal(
      periods.reduce((sum, { saved }) => sum + saved, 0),
      3,
    )
  }
  const samples = sampleContexts(Array.from({ length: 5000 }, (_, index) => [index, 2 * index]))
  assert.deepEqual([samples.length, samples[0], samples.at(-1)], [400, [1, 0, 0], [5000, 4999, 9998]])
})
