// Replays session logs and prompts of harness 0.4, which no package registry serves to CI.
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { test } from 'node:test'
import { getLoggedRequest } from '../../dist/host/logged-request.js'
import { parseSdk } from '../../dist/host/sdk.js'
import { native } from '../../index.js'
import { runCliJson, writeProfile } from '../support/cli.js'
import { Sandbox } from '../support/harness.js'
import { toJsonLines } from '../support/ledger.js'
import { createSandboxWithLogs } from '../support/logs.js'
import { EARLY_FOLD_CONFIG, SOURCE, TARGET_LINE } from '../support/offload.js'
import { loadRecordedLog, RECORDED_FILES } from '../support/recorded-logs.js'
import { formatReadResult, ScriptedConversation } from '../support/scripted.js'

const { input: INPUT_PRICE, cachedInput: CACHED_PRICE, output: OUTPUT_PRICE } = EARLY_FOLD_CONFIG.prices

/** Feeds the log `name` to a new conversation in `projectDirectory`, which a test can then continue. */
function replayLog(name, { projectDirectory, config } = {}) {
  const { header, events } = loadRecordedLog(name, projectDirectory)
  const scripted = new ScriptedConversation(config)
  scripted.conversation = new (native().Conversation)()
  scripted.log = events
  scripted.requests = scripted.conversation.applyEvents(
    Buffer.from(toJsonLines([header, ...events])),
    scripted.prices,
  ).requests
  return scripted
}

function listOmissions(name) {
  const omissions = new (native().OmissionTracker)()
  omissions.applyEvents(Buffer.from(toJsonLines(loadRecordedLog(name).events)))
  return omissions.listOmissions()
}

/** Returns the cost of the usage that the scripted model reported in the log `name`. */
function sumRecordedCost(name) {
  const replies = loadRecordedLog(name).events.filter(({ type }) => type === 'assistant/message')
  const getCost = ({ inputTokens, cacheReadTokens = 0, outputTokens }) =>
    inputTokens * INPUT_PRICE + cacheReadTokens * CACHED_PRICE + outputTokens * OUTPUT_PRICE
  return replies.reduce((sum, { data }) => sum + getCost(data.usage), 0) / 1e6
}

function assertWithinTenPercent(actual, expected) {
  assert.ok(Math.abs(actual / expected - 1) < 0.1, `${actual} is not within 10% of ${expected}`)
}

/** Returns the log `name` as a session with the two methods that `getLoggedRequest` calls. */
function loadSession(name) {
  const { events } = loadRecordedLog(name)
  const findData = (expectedType) => events.filter(({ type }) => type === expectedType).map(({ data }) => data)
  return {
    requestHeader: () => findData('request/header').at(-1).header,
    deriveMessages: () => findData('system/message').map(({ message }) => message),
  }
}

test('a fold is recognised although the frame names its own tag: its steps are recallable and its files guarded', async () => {
  const sandbox = new Sandbox(RECORDED_FILES)
  const scripted = replayLog('folds', { projectDirectory: sandbox.project })
  const [{ kind, id, steps, seq }] = listOmissions('folds')
  assert.match(scripted.log[seq].data.content[0].text, /<compacted-summary>.*<compacted-summary>/s)
  assert.deepEqual([kind, steps[0]], ['fold', 1])
  assert.match(await scripted.recall(id, { lines: '1' }), /^85: export function part0Part14\(/m)
  assert.match(
    await scripted.getRefusal('write', { file_path: 'part0.js', content: '' }),
    /^Not written: you cannot see/,
  )
})

test('the metered saving of folds matches the recorded runs, although each fold logs the system prompt again', () => {
  const { log, requests, prices } = replayLog('folds', { config: EARLY_FOLD_CONFIG })
  assert.ok(log.some(({ type, surfaceOp }) => type === 'system/message' && surfaceOp.op === 'replace'))
  const ledgerAggregator = new (native().LedgerAggregator)()
  const entries = requests.map((request) => ({
    v: 2,
    time: 1,
    session: 'recorded',
    event: 'model.request',
    ...request,
  }))
  ledgerAggregator.setPrices(prices)
  ledgerAggregator.addEntries(Buffer.from(toJsonLines(entries)))
  assertWithinTenPercent(
    ledgerAggregator.getSummary().total.net.cost,
    sumRecordedCost('baseline') - sumRecordedCost('folds'),
  )
})

test('estimate predicts the recorded saving from the baseline log', () => {
  const { header, events } = loadRecordedLog('baseline')
  const sandbox = createSandboxWithLogs({ 'recorded/session.v4.jsonl': toJsonLines([header, ...events]) })
  writeProfile(sandbox, 'web', JSON.stringify([{ id: 'dsh-tool-offload', config: EARLY_FOLD_CONFIG }]))
  const { stock, withPlugin } = runCliJson(sandbox, ['estimate'])
  assertWithinTenPercent(stock.cost - withPlugin.cost, sumRecordedCost('baseline') - sumRecordedCost('folds'))
})

test('after workspace-root/change, a file excerpted by a relative path is guarded by its absolute path', async () => {
  const sandbox = new Sandbox(RECORDED_FILES)
  const scripted = replayLog('worktree', { projectDirectory: sandbox.project })
  const path = join(sandbox.project, 'worktree', 'big.js')
  assert.match(await scripted.getRefusal('write', { file_path: path, content: '' }), /you have seen only an excerpt/)
})

test('the prompt relayed to a subagent is used as its task', async () => {
  const excerpt = await replayLog('subagent').runStep(
    'read',
    { file_path: 'big.js' },
    formatReadResult('big.js', SOURCE),
  )
  assert.ok(excerpt.startsWith('[excerpt ') && excerpt.includes(TARGET_LINE))
})

test('a file that two programs print is a repeat the second time', () => {
  assert.deepEqual(
    listOmissions('code-mode').map(({ kind, tool, steps }) => [kind, tool, steps]),
    [['repeat', 'run_code', [2, 2]]],
  )
})

test('the SDK section is parsed into bindings, and removing one leaves every other byte', () => {
  const { prompt } = getLoggedRequest(loadSession('code-mode-baseline'))
  const sdk = parseSdk(prompt)
  assert.deepEqual(
    sdk.bindings.map(({ name }) => name),
    ['mcp__doctor__echo', 'read', 'write'],
  )
  const [echo, ...others] = sdk.bindings
  assert.match(echo.takes, /note\?: string/)
  assert.equal(echo.returns, 'string')
  assert.equal(sdk.render(sdk.bindings), prompt)
  assert.equal(sdk.render(others), prompt.replace(/\n\n[^\n]*`mcp__doctor__echo`:\n.*?\n```\n/s, '\n'))
})

test('an update of one prompt section keeps the bindings of the first system message', () => {
  const session = loadSession('code-mode')
  const updatedNames = session.deriveMessages()[1].source.sections.map(({ name }) => name)
  assert.deepEqual(updatedNames, ['tools:catalog'])
  assert.deepEqual(
    getLoggedRequest(session).tools.map(({ name }) => name),
    ['lean_search', 'offload_recall', 'read', 'write'],
  )
})
