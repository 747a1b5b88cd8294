// Tests `report` on ledgers in formats 1 and 2. The tests in `e2e/` compare its metrics with real runs.
import assert from 'node:assert/strict'
import { appendFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { appendLines } from '../../dist/runtime/telemetry/ledger.js'
import { assertRefused, runCli, runCliJson, writeProfile } from '../support/cli.js'
import { Sandbox } from '../support/harness.js'
import { buildLedgerEntries, buildMonthLedger, toJsonLines } from '../support/ledger.js'

/** The token count of the `offload_recall` schema in the release that wrote format 1. */
const RECALL_SCHEMA_TOKENS = 70
const request = { event: 'model.request', inputTokens: 100, cacheReadTokens: 900, outputTokens: 10 }
const buildOffloadEvents = (tool, estimatedTokensSaved = 6000) => [
  { event: 'offload.started', tool, inputBytes: 32_000, estimatedTokens: 8000 },
  { event: 'offload.completed', tool, inputBytes: 32_000, outputBytes: 8000, estimatedTokensSaved, durationMs: 1500 },
]
const buildWorkerUsageEvent = (tool, onParentModel) => ({
  event: 'offload.worker_usage',
  tool,
  onParentModel,
  inputTokens: 8500,
  outputTokens: 20,
})
const buildRecallEvent = (tool, by, tokens) => ({ event: 'offload.recalled', tool, by, tokens })
const setEventDay = (day, events) => events.map((event) => ({ time: Date.parse(`${day}T12:00Z`), ...event }))

function createLedgerSandbox(events) {
  const sandbox = new Sandbox()
  const entries = events.map((event) => ({ v: 1, time: Date.now(), session: 'a', ...event }))
  appendLines(join(sandbox.home, 'tool-offload'), entries.map((entry) => `${JSON.stringify(entry)}\n`).join(''))
  return sandbox
}

const runReport = (events, ...args) => runCliJson(createLedgerSandbox(events), ['report', ...args])
const getTokenCounts = ({ tokens }) => [tokens.input, tokens.cachedInput, tokens.output]

test('report counts a saving in each later request of the same conversation, until a compaction', () => {
  const otherSessionRequest = { ...request, session: 'b' }
  const events = [
    request,
    ...buildOffloadEvents('read'),
    request,
    otherSessionRequest,
    request,
    { event: 'model.compacted' },
    request,
  ]
  const { total } = runReport(events)
  assert.deepEqual(getTokenCounts(total.results), [6000, 6000, 0])
  assert.deepEqual(getTokenCounts(total.overhead), [2 * RECALL_SCHEMA_TOKENS, 3 * RECALL_SCHEMA_TOKENS, 0])
  assert.equal(runReport([request, ...buildOffloadEvents('read')]).total.results.cost, 0)
})

test('report counts one extra request for several recalls in one step', () => {
  const { total } = runReport([
    request,
    buildRecallEvent('read', 'lines', 50),
    buildRecallEvent('read', 'lines', 70),
    request,
  ])
  assert.deepEqual(getTokenCounts(total.recalls), [120, 1000, 10])
})

test('report shows a net loss and advice for a worker on the parent model in a short conversation', () => {
  const sandbox = createLedgerSandbox([
    request,
    buildWorkerUsageEvent('read', true),
    ...buildOffloadEvents('read'),
    request,
    request,
  ])
  const expectedLoss = 8500 + 5 * 20 + 1.2 * RECALL_SCHEMA_TOKENS - 1.1 * 6000
  const { stdout } = runCli(sandbox, ['report'])
  assert.match(
    stdout,
    new RegExp(`^\\d+% dearer: an estimated ${Math.round(expectedLoss).toLocaleString('en')} input tokens lost`),
  )
  assert.match(stdout, /Workers for read ran on your own model and have not paid back/)
})

test('report takes prices from the config and the flags, with separate cached input and worker prices', () => {
  const sandbox = createLedgerSandbox([
    request,
    buildWorkerUsageEvent('read', false),
    ...buildOffloadEvents('read'),
    request,
    request,
  ])
  const prices = '{ currency: CNY, input: 2, cachedInput: 0.2, output: 8, workerInput: 0.5, workerOutput: 1 }'
  writeProfile(sandbox, 'web', `- id: dsh-tool-offload\n  config: { prices: ${prices} }`)
  const getNetMicroCost = (...args) => Math.round(runCliJson(sandbox, ['report', ...args]).total.net.cost * 1e7) / 10
  const computeExpectedNet = (workerInput) =>
    Math.round(10 * (2.2 * 6000 - 8500 * workerInput - 20 - 2.4 * RECALL_SCHEMA_TOKENS)) / 10
  assert.equal(getNetMicroCost(), computeExpectedNet(0.5))
  assert.equal(getNetMicroCost('--worker-input-price', '3'), computeExpectedNet(3))
  assert.match(runCli(sandbox, ['report']).stdout, /^\d+% cheaper: an estimated 0\.00\d+ CNY saved/)

  writeProfile(sandbox, 'web', '- id: dsh-tool-offload\n  config: { prices: { output: 8 } }')
  const partialPriceReport = runCliJson(sandbox, ['report'])
  assert.equal(partialPriceReport.currency, null)
  assert.match(partialPriceReport.notes.join(), /only once prices.input is set/)

  writeProfile(sandbox, 'web')
  const hasInputPriceNote = (...flags) =>
    /only once prices.input is set/.test(runCliJson(sandbox, ['report', ...flags]).notes.join())
  assert.deepEqual(
    [hasInputPriceNote(), hasInputPriceNote('--currency', 'CNY'), hasInputPriceNote('--cache-write-price', '2')],
    [false, true, true],
  )
})

test("report uses each model's dated list price, and applies --cache-write-price", () => {
  const buildModelRequest = (name, overrides) => ({
    ...request,
    v: 2,
    model: { provider: 'deepseek-official', name },
    postings: [['folds', '', -1000, 50_000, 0, 0]],
    ...overrides,
  })
  const sandbox = createLedgerSandbox([buildModelRequest('deepseek-flash'), buildModelRequest('deepseek-v4-pro')])
  const { currency, total, notes } = runCliJson(sandbox, ['report'])
  assert.deepEqual([currency, Math.round(total.folds.cost * 1e6)], ['USD', -300 + 300 - 1320 + 2200])
  assert.match(notes.join(), /DeepSeek's list prices of \d{4}-\d\d/)
  assert.equal(
    runReport([buildModelRequest('deepseek-flash'), { ...request, v: 2, model: { provider: 'other', name: 'x' } }])
      .currency,
    null,
  )

  const prices = ['--input-price', '0', '--cached-input-price', '0', '--output-price', '0', '--cache-write-price', '2']
  assert.equal(runReport([buildModelRequest('x', { cacheWriteTokens: 500_000 })], ...prices).billed.cost, 1)
})

test('daily costs sum to the total, and --since includes the ongoing saving of an earlier excerpt', () => {
  const events = [
    ...setEventDay('2026-11-01', [request, ...buildOffloadEvents('grep'), request]),
    ...setEventDay('2026-11-02', [request]),
  ]
  const { days, total } = runReport(events)
  assert.deepEqual(
    days.map(({ name, results }) => [name, results.cost]),
    [
      ['2026-11-01', 6000],
      ['2026-11-02', 600],
    ],
  )
  assert.ok(Math.abs(days[0].net.cost + days[1].net.cost - total.net.cost) < 1e-6)
  const filteredReport = runReport(events, '--since', '2026-11-02')
  assert.deepEqual(
    [filteredReport.total.counts.shrunk, filteredReport.total.results.cost, filteredReport.requests],
    [0, 600, 1],
  )
})

test('report derives schema savings from lean.projected events when the ledger has no requests', () => {
  const projectionEvent = { event: 'lean.projected', tokensBefore: 9000, tokensAfter: 1000 }
  const { total } = runReport([
    projectionEvent,
    { event: 'lean.lookup', tokens: 400 },
    projectionEvent,
    projectionEvent,
  ])
  assert.deepEqual(getTokenCounts(total.schemas), [8000, 16_000, 0])
  assert.deepEqual(getTokenCounts(total.lookups), [400, 400, 0])
})

test('report gives advice for unrouted tools, full recalls and worker failures', () => {
  const buildSkipEvent = (tool, reason, bytes) => ({ event: 'offload.skipped', tool, reason, bytes })
  const { advice, total } = runReport([
    ...buildOffloadEvents('read'),
    buildRecallEvent('read', 'whole', 8000),
    buildSkipEvent('bash', 'tool-denied', 41_000),
    buildSkipEvent('grep', 'below-threshold', 20_000),
    buildSkipEvent('edit', 'tool-not-allowed', 7000),
    { event: 'offload.worker_failed', tool: 'read', kind: 'timeout', durationMs: 45_000 },
  ])
  assert.equal(advice.length, 3)
  assert.match(advice.join('\n'), /^Most read excerpts.*^1 of 2 attempts failed.*^Large bash results were 41%/ms)
  assert.deepEqual([total.waitingMs, total.reasons['worker-timeout']], [46_500, 1])
  assert.deepEqual(runReport([request, ...buildOffloadEvents('read'), request]).advice, [])
})

test('report skips and counts corrupt ledger lines', () => {
  const sandbox = createLedgerSandbox([
    ...buildOffloadEvents('read'),
    request,
    buildRecallEvent('read', 'lines', 'many'),
    request,
  ])
  appendFileSync(join(sandbox.home, 'tool-offload', 'ledger.jsonl'), '{"v":1,"ti')
  const { total, notes } = runCliJson(sandbox, ['report'])
  assert.equal(total.results.cost, 6600)
  assert.match(notes.at(-1), /2 unreadable lines/)
})

test('report escapes HTML in tool names on the page, and replaces control characters in all output', () => {
  const names = ['</title><script>alert(1)</script>', '"><img src=x onerror=alert(1)>', '\u001b[2J\u202e', '__proto__']
  const sandbox = createLedgerSandbox([
    ...names.flatMap((name) => [...buildOffloadEvents(name), buildRecallEvent(name, 'whole', 9)]),
    request,
  ])
  const { stdout } = runCli(sandbox, ['report', '--html', 'report.html'])
  const page = sandbox.read('report.html')
  assert.match(page, /<h2>By tool.*&#60;script&#62;/s)
  assert.doesNotMatch(page, /<script|<img|https?:/)
  assert.match(stdout, /^__proto__ +6,000 /m)
  for (const text of [page, stdout]) assert.ok(!text.includes('\u001b') && !text.includes('\u202e'))
})

test("report --html writes the report's metrics and no local path, and all output omits zero rows", () => {
  const sandbox = createLedgerSandbox([])
  const tinyConversation = buildLedgerEntries('session-tiny', Date.now(), 1).map((entry) => ({
    ...entry,
    postings: [['results', 'idle', 1, 0, 0, 0]],
  }))
  appendLines(join(sandbox.home, 'tool-offload'), buildMonthLedger() + toJsonLines(tinyConversation))
  const { total, costliest } = runCliJson(sandbox, ['report'])
  const { stdout } = runCli(sandbox, ['report', '--html', 'report.html'])
  const page = sandbox.read('report.html')
  assert.ok(page.includes(`>${total.net.cost.toFixed(2)} USD saved</h1>`))
  assert.ok(page.includes(`<b>${(total.billed.cost + total.net.cost).toFixed(2)} <small>USD`))
  assert.ok(page.includes(`Request ${costliest[0].counts.requests}<`) && !page.includes(sandbox.root))
  for (const text of [page, stdout]) {
    assert.ok(text.includes(costliest[0].name.slice(8, 16)) && !text.includes('idle'))
  }
})

test('report exits with 0 for an empty ledger, and rejects invalid arguments', () => {
  const sandbox = new Sandbox()
  const { code, stdout } = runCli(sandbox, ['report'])
  assert.equal(code, 0)
  assert.match(stdout, /^Nothing is recorded/)
  for (const since of ['7', 'yesterday', '2026-02-30'])
    assertRefused(runCli(sandbox, ['report', '--since', since]), /--since/)
  assertRefused(runCli(sandbox, ['report', '--input-price', '1,5']), /--input-price/)
  assertRefused(runCli(sandbox, ['report', '--html', 'absent/report.html']), /cannot write absent/)
})
