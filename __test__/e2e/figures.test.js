// The reported metrics, compared with the difference between real runs with and without the plugin.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { runCliJson, writeProfile } from '../support/cli.js'
import { createLeanEntry, createMcpEntry, createOffloadEntry, FULL_ACCESS, Sandbox } from '../support/harness.js'
import { callDeferredTool, lookUpTools } from '../support/lean.js'
import { callTool } from '../support/model.js'
import { parseExcerptId, readLargeFile, SOURCE, TASK } from '../support/offload.js'
import { generateCode } from '../support/scripted.js'

const FLASH_PRICES = { input: 0.3, cached: 0.006, output: 1.2 }
const FILE_NAMES = Array.from({ length: 80 }, (_, index) => `f${index}`)
const FILES = {
  'big.js': SOURCE,
  'two.js': SOURCE,
  ...Object.fromEntries(FILE_NAMES.map((name) => [`${name}.js`, generateCode(name)])),
}
const buildIdleSteps = (count) =>
  Array.from({ length: count }, (_, index) => callTool('glob', { pattern: `none${index}` }))
const FINAL_REPLY = { text: 'Done.' }

const computeCost = (requests, prices = FLASH_PRICES) =>
  requests.reduce(
    (sum, { usage }) => sum + usage.input * prices.input + usage.cached * prices.cached + usage.output * prices.output,
    0,
  ) / 1e6

function assertNear(actual, expected, label) {
  assert.ok(Math.abs(actual / expected - 1) < 0.1, `${label} is ${actual}, but the measured value is ${expected}`)
}

/** Runs `runScenario` with and without the plugin. A step may list `pluginRun` steps and their `baseline` steps. */
async function compareWithBaseline(runScenario, { plugin = [createOffloadEntry()], servers = [] } = {}) {
  async function runVariant(hasPlugin) {
    const sandbox = new Sandbox(FILES)
    const requests = []
    async function run(options) {
      const steps = options.steps.flatMap((step) =>
        step.pluginRun ? (hasPlugin ? step.pluginRun : (step.baseline ?? [])) : step,
      )
      const runResult = await sandbox.run({
        rows: [...servers, ...(hasPlugin ? plugin : [])],
        env: FULL_ACCESS,
        task: TASK,
        ...options,
        steps,
      })
      requests.push(...runResult.requests)
      return runResult
    }
    return { sandbox, last: await runScenario(run, sandbox), requests }
  }
  const [baseline, pluginRun] = await Promise.all([runVariant(false), runVariant(true)])
  const report = runCliJson(pluginRun.sandbox, ['report'])
  assertNear(report.total.net.cost, computeCost(baseline.requests) - computeCost(pluginRun.requests), 'the net saving')
  assert.ok(Math.abs(report.billed.cost / computeCost(pluginRun.requests) - 1) < 1e-9)
  return { baseline, pluginRun, report }
}

test('four test runs separated by edits report a saving and no recalls', async () => {
  const testCommand = 'for i in $(seq 400); do echo "test module_$i::handles_input ... ok"; done; cat count'
  const buildRerunSteps = (count) => [
    callTool('write', { file_path: 'count', content: `${count} failed` }),
    callTool('bash', { command: testCommand, description: 'Test' }),
  ]
  const { report } = await compareWithBaseline((run) => run({ steps: [1, 2, 3, 4].flatMap(buildRerunSteps) }))
  assert.ok(report.total.shareSaved > 0.1)
  assert.equal(report.total.counts.recalls, 0)
})

test('recalls and lookups count as costs, and /offload, stats() and the report show the same saving', async () => {
  const tool = 'mcp__memory__read_graph'
  const recallExcerpt = ({ results }) => callTool('offload_recall', { id: parseExcerptId(results[0]), lines: '1-100' })
  const steps = [
    readLargeFile(),
    { pluginRun: [recallExcerpt, lookUpTools(tool), callDeferredTool(tool)], baseline: [callTool(tool, {})] },
    ...buildIdleSteps(5),
  ]
  const drive = async ({ ctx, open, input }) => {
    const { say, command } = await open()
    await say(input.task)
    return ctx.get('toolOffload') && (await command('/offload')).text
  }
  const options = {
    plugin: [createOffloadEntry(), createLeanEntry({ level: 'deferred' })],
    servers: [createMcpEntry('memory'), createMcpEntry('everything')],
  }
  const { pluginRun, report } = await compareWithBaseline((run) => run({ steps, drive }), options)
  const { stats, returned } = pluginRun.last
  assert.deepEqual(stats.bill.net, report.total.net)
  assert.ok(
    returned.startsWith(
      `${Math.round(100 * report.total.shareSaved)}% cheaper: an estimated ${report.total.net.cost.toPrecision(3)} USD saved.`,
    ),
    returned,
  )
  assert.match(returned, /\n1 result shrunk, 1 recall, 1 tool lookup\.\n/)
  assert.ok(report.total.recalls.cost > 0 && report.total.lookups.cost > 0)
})

test('estimate predicts the cost of a lookup on a cold cache, and no further saving for the log with the plugin', async () => {
  const tool = 'mcp__memory__read_graph'
  const steps = [
    { pluginRun: [lookUpTools(tool), callDeferredTool(tool)], baseline: [callTool(tool, {})] },
    readLargeFile(),
    ...buildIdleSteps(3),
  ]
  const config = { level: 'deferred' }
  const options = { plugin: [createOffloadEntry(), createLeanEntry(config)], servers: [createMcpEntry('memory')] }
  const { baseline, pluginRun } = await compareWithBaseline((run) => run({ steps }), options)
  const [baselineEstimate, pluginEstimate] = [baseline, pluginRun].map(({ sandbox }) => {
    writeProfile(sandbox, 'web', JSON.stringify([{ id: 'lean-mode', config }]))
    return runCliJson(sandbox, ['estimate'])
  })
  assertNear(baselineEstimate.withPlugin.cost, computeCost(pluginRun.requests), 'the estimate from the baseline log')
  assertNear(pluginEstimate.withPlugin.cost, computeCost(pluginRun.requests), 'the estimate from the plugin log')
})

test('the token saving excludes what the pruner removes without the plugin', async () => {
  const drive = async ({ ctx, open, input }) => {
    ctx.on('agent/pre-step', ({ agent, step }, next) => {
      if (step === 4) ctx.get('toolResultPruner').pruneSession(agent.session)
      return next()
    })
    await (await open()).say(input.task)
  }
  const rangedRead = callTool('read', { file_path: 'two.js', offset: 1, limit: 300 })
  const { report, baseline, pluginRun } = await compareWithBaseline((run) =>
    run({ steps: [readLargeFile(), rangedRead, ...buildIdleSteps(12)], drive }),
  )
  const sumInputTokens = (requests) => requests.reduce((sum, { usage }) => sum + usage.input + usage.cached, 0)
  const { input, cachedInput } = report.total.net.tokens
  assertNear(
    input + cachedInput,
    sumInputTokens(baseline.requests) - sumInputTokens(pluginRun.requests),
    'the tokens saved',
  )
})

test('a file read again after /compact does not count as a recall', async () => {
  const drive = async ({ open, input }) => {
    const { say, command } = await open()
    await say(input.task)
    await command('/compact')
    await say(input.task)
  }
  const { report } = await compareWithBaseline((run) =>
    run({
      steps: [
        readLargeFile(),
        ...buildIdleSteps(3),
        FINAL_REPLY,
        { text: 'A summary.' },
        readLargeFile(),
        ...buildIdleSteps(3),
      ],
      drive,
    }),
  )
  assert.deepEqual([report.total.counts.shrunk, report.total.counts.recalls], [2, 0])
})

test('estimate predicts the saving of an excerpt that replaces a result truncated by the harness', async () => {
  const steps = [
    callTool('bash', { command: 'cat big.js two.js | head -c 60000', description: 'Print' }),
    ...buildIdleSteps(6),
  ]
  const { baseline, pluginRun, report } = await compareWithBaseline((run) => run({ steps }))
  assert.equal(report.total.counts.shrunk, 1)
  const estimate = runCliJson(baseline.sandbox, ['estimate'])
  const savedCost = computeCost(baseline.requests) - computeCost(pluginRun.requests)
  assertNear(estimate.stock.cost - estimate.withPlugin.cost, savedCost, 'the estimated saving')
})

test('a branch and a restart count an inherited excerpt once, and a re-read as a recall', async () => {
  const { report } = await compareWithBaseline(async (run) => {
    const { returned: id } = await run({
      steps: [readLargeFile(), FINAL_REPLY, ...buildIdleSteps(3)],
      drive: async ({ open, input }) => {
        const { id, say, branch } = await open()
        await say(input.task)
        await (await branch()).say('Go on')
        return id
      },
    })
    const reread = { pluginRun: [callTool('read', { file_path: 'big.js', offset: 1, limit: 60 })] }
    await run({
      steps: [reread, ...buildIdleSteps(3)],
      input: { id },
      drive: async ({ open, input }) => (await open(input.id)).say('Go on'),
    })
  })
  assert.deepEqual([report.conversations, report.total.counts.shrunk, report.total.counts.recalls], [2, 1, 1])
})

test("a fold's saving is net of its cache miss, and estimate predicts it from the baseline log", async () => {
  const steps = [...FILE_NAMES.map((name) => callTool('read', { file_path: `${name}.js` })), ...buildIdleSteps(80)]
  const { baseline, pluginRun, report } = await compareWithBaseline((run) => run({ steps }))
  assert.ok(report.total.counts.foldedSteps > 40)
  assertNear(report.total.stockContextTokens, baseline.requests.at(-1).usage.cached, 'the context without the plugin')

  const estimate = runCliJson(baseline.sandbox, ['estimate'])
  assertNear(
    estimate.stock.cost - estimate.withPlugin.cost,
    computeCost(baseline.requests) - computeCost(pluginRun.requests),
    'the estimated saving',
  )
})
