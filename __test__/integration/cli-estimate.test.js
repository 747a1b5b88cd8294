// Tests `estimate` on synthetic session logs. The tests in `e2e/` run it on the logs of each real harness.
import assert from 'node:assert/strict'
import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { RECALL_SCHEMA } from '../../dist/offload/recall-tool.js'
import { assertRefused, runCli, runCliJson, writeProfile } from '../support/cli.js'
import { Sandbox } from '../support/harness.js'
import { buildReadEvents, createSandboxWithLogs, serializeLog, TOOLS } from '../support/logs.js'

test('estimate reports the billed cost, its breakdown and the projected cost, with no plugin installed', () => {
  const sandbox = createSandboxWithLogs({ 'a/session.v4.jsonl': serializeLog(buildReadEvents(160, { tools: TOOLS })) })
  const path = join(sandbox.home, 'sessions', '--p--', 'a', 'session.v4.jsonl')
  const originalMtimeMs = statSync(path).mtimeMs
  const { conversations, requests, currency, stock, withPlugin, spentOn } = runCliJson(sandbox, ['estimate'])
  assert.deepEqual([conversations, requests, currency], [1, 160, 'USD'])
  assert.ok(withPlugin.cost < 0.8 * stock.cost && withPlugin.meanContextTokens < 0.6 * stock.meanContextTokens)
  assert.ok(Math.abs(spentOn.reduce((sum, { cost }) => sum + cost, 0) / stock.cost - 1) < 1e-6)
  assert.match(
    runCli(sandbox, ['estimate']).stdout,
    /^You paid [\d.]+ USD\..*: \d+% cheaper\..*^Results of read .*^Declaring tools: shop .*This is a replay/ms,
  )
  assert.deepEqual([statSync(path).mtimeMs, readdirSync(sandbox.home)], [originalMtimeMs, ['sessions']])
})

test("estimate applies the user's config and price flags, and suggests fold.enabled when it is false", () => {
  const sandbox = createSandboxWithLogs({ 'a/session.v4.jsonl': serializeLog(buildReadEvents(160)) })
  writeProfile(sandbox, 'web', '- id: dsh-tool-offload\n  config: { fold: { enabled: false } }')
  const { shareSaved, suggestions, currency } = runCliJson(sandbox, [
    'estimate',
    '--input-price',
    '2',
    '--currency',
    'CNY',
  ])
  assert.ok(Math.abs(shareSaved) < 0.01)
  assert.equal(currency, 'CNY')
  assert.ok(
    suggestions.length <= 2 &&
      suggestions.some(({ setting, shareSaved }) => setting === 'fold.enabled: true' && shareSaved > 0.1),
  )

  writeProfile(sandbox, 'web', '- id: dsh-tool-offload\n  config: { fold: 7 }')
  assertRefused(runCli(sandbox, ['estimate']), /the config of dsh-tool-offload is wrong: fold is 7/)
})

test("estimate counts a fork's inherited events and a migrated log's older file once", () => {
  const parentEvents = buildReadEvents(3)
  const forkEvents = buildReadEvents(5)
  const marker = { type: 'session/end-seed', seq: parentEvents.length, data: { inherited: true } }
  const sandbox = createSandboxWithLogs({
    'parent/session.jsonl': serializeLog(parentEvents, { version: 0 }),
    'parent/session.v4.jsonl': serializeLog(parentEvents),
    'old-fork/session.jsonl': serializeLog(forkEvents, { version: 0, seedLength: parentEvents.length }),
    'new-fork/session.v4.jsonl': serializeLog(forkEvents.toSpliced(parentEvents.length, 0, marker)),
    'idle-fork/session.v4.jsonl': serializeLog([...parentEvents, marker]),
  })
  const { conversations, requests } = runCliJson(sandbox, ['estimate'])
  assert.deepEqual([conversations, requests], [3, 3 + 2 + 2])
})

test('estimate reports and skips a corrupt or unsupported log, and ignores an incomplete last line', () => {
  const validLog = serializeLog(buildReadEvents(3))
  const sandbox = createSandboxWithLogs({
    'a/session.v4.jsonl': `${validLog}{"type":"assistant/mess`,
    'b/session.v4.jsonl': validLog.replace('"type":"tool/result",', '"type":"tool/result",,'),
    'c/session.v9.jsonl': serializeLog([], { version: 9 }),
    'd/session.v4.jsonl.zstd': Buffer.from('28b52ffd0000ffffffffffff', 'hex'),
    'e/session.jsonl': '',
  })
  const { requests, skipped } = runCliJson(sandbox, ['estimate'])
  assert.equal(requests, 3)
  const expectedReasons = [/^line 6 is not an event$/, /format 9/, /cannot be read/, /not a session log/]
  assert.deepEqual(
    skipped.map(({ reason }, index) => expectedReasons[index].test(reason)),
    [true, true, true, true],
  )
  assert.match(runCli(sandbox, ['estimate']).stdout, /^Skipped\n- .*b.session\.v4\.jsonl: line 6/m)
})

test("estimate --html writes the saving and the plugin's smaller context size, and no local path", () => {
  const sandbox = createSandboxWithLogs({
    'a/session.v4.jsonl': serializeLog(buildReadEvents(160)),
    'secret-project/session.jsonl': '',
  })
  const { stock, withPlugin } = runCliJson(sandbox, ['estimate', '--html', 'estimate.html'])
  const page = sandbox.read('estimate.html')
  assert.ok(page.includes(`>${(stock.cost - withPlugin.cost).toPrecision(3)} USD less with the plugin</h1>`))
  const [baselineEndY, pluginEndY] = [...page.matchAll(/<polyline[^>]*,([\d.]+)">/g)].map(([, yOffset]) =>
    Number(yOffset),
  )
  assert.ok(baselineEndY < pluginEndY)
  assert.match(page, /Skipped: 1 log/)
  assert.ok(!page.includes(sandbox.root) && !page.includes('secret-project'))
})

test('--since excludes older requests, and a missing sessions directory is an error that names it', () => {
  const sandbox = createSandboxWithLogs({
    'a/session.v4.jsonl': serializeLog(buildReadEvents(3, { daysAgo: 9 })),
    'b/session.v4.jsonl': serializeLog(buildReadEvents(2)),
  })
  assert.equal(runCliJson(sandbox, ['estimate', '--since', '1w']).requests, 2)
  assertRefused(runCli(new Sandbox(), ['estimate']), /cannot read the session logs in .*sessions.*--sessions/)
})

test('--sessions accepts a project directory, a session directory or a log file', () => {
  const sandbox = createSandboxWithLogs({
    'a/session.v4.jsonl': serializeLog(buildReadEvents(3)),
    'b/session.v4.jsonl': serializeLog(buildReadEvents(2)),
  })
  const countRequests = (path) =>
    runCliJson(sandbox, ['estimate', '--sessions', join(sandbox.home, 'sessions', path)]).requests
  assert.deepEqual(['.', '--p--', '--p--/a', '--p--/b/session.v4.jsonl'].map(countRequests), [5, 5, 3, 2])
})

test('estimate reports the count of conversations that already had the plugin, whose savings it excludes', () => {
  const sandbox = createSandboxWithLogs({
    // A scripted log starts with a header that declares the plugin's tool.
    'a/session.v4.jsonl': serializeLog(buildReadEvents(3).slice(1)),
    'b/session.v4.jsonl': serializeLog(buildReadEvents(3, { tools: [RECALL_SCHEMA] })),
    'c/session.v4.jsonl': serializeLog(buildReadEvents(3, { tools: [RECALL_SCHEMA], daysAgo: 9 })),
  })
  assert.equal(runCliJson(sandbox, ['estimate']).hadPlugin, 2)
  const { stdout } = runCli(sandbox, ['estimate', '--since', '1w', '--html', 'estimate.html'])
  for (const text of [stdout, sandbox.read('estimate.html')])
    assert.match(text, /1 conversation already had the plugin/)
})
