// After any failure the real harness keeps running, the model receives the original, and the user gets one warning.
import assert from 'node:assert/strict'
import { readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { createDebugPackage } from '../support/debug-build.js'
import { createOffloadEntry, Sandbox } from '../support/harness.js'
import { callTool } from '../support/model.js'
import {
  createRecallStep,
  listOriginals,
  parseExcerptId,
  readLargeFile,
  readLedger,
  SOURCE,
  TARGET_LINE,
  TASK,
  WORKER_CONFIG,
} from '../support/offload.js'

const files = { 'big.js': SOURCE, 'two.js': SOURCE }
const readSteps = [readLargeFile(), readLargeFile('two.js')]
const extractConfig = { strategy: 'extract' }
const areUnmodified = (results) =>
  results.length === 2 && results.every((result) => result.startsWith('<path>') && result.length > SOURCE.length)

test('an invalid config disables the entry with one warning', async () => {
  const { results, stderr, stats, returned } = await new Sandbox(files).run({
    rows: [createOffloadEntry({ ...extractConfig, keep: 25 })],
    steps: readSteps,
    task: TASK,
    drive: async ({ open, input }) => {
      const { say, command } = await open()
      await say(input.task)
      return command('/offload')
    },
  })
  assert.ok(areUnmodified(results))
  assert.equal(stderr, 'dsh-tool-offload: results are not shrunk: keep is 25, but it must be a number from 0.01 to 1\n')
  assert.equal(stats.config.enabled, false)
  assert.match(returned.text, /are off: keep is 25/)
})

test('an unwritable store leaves results unmodified and calls no worker', async () => {
  const sandbox = new Sandbox({ ...files, blocked: '' })
  const root = join(sandbox.project, 'blocked', 'store')
  const { results, stderr, stats, workers } = await sandbox.run({
    rows: [createOffloadEntry({ ...WORKER_CONFIG, store: { root } })],
    steps: readSteps,
    task: TASK,
  })
  assert.ok(areUnmodified(results))
  assert.deepEqual(stderr.match(/^.*?: .*?(?=[:,])/gm).sort(), [
    'dsh-tool-offload: a result was left whole',
    'dsh-tool-offload: the ledger cannot be written',
  ])
  assert.deepEqual([stats.runtime.failed, stats.derived.grossTokensSaved, workers], [2, 0, []])
})

test('offload_recall rejects a partially saved original and an id that is a path', async () => {
  const sandbox = new Sandbox(files)
  await sandbox.run({ rows: [createOffloadEntry()], steps: [readLargeFile()], task: TASK })
  const [originalPath] = listOriginals(sandbox)
  renameSync(originalPath, `${originalPath}.a1B2c3.part`)
  const id = basename(originalPath)
  const ids = [id, `${id}.a1B2c3.part`, '../ledger.jsonl', join(sandbox.project, 'big.js'), '', 7]
  const { results } = await sandbox.run({
    rows: [createOffloadEntry()],
    steps: ids.map((id) => callTool('offload_recall', { id })),
  })
  assert.deepEqual(
    results.map((result) => result.startsWith('Error: no original has the id')),
    ids.map(() => true),
  )
})

test('a panic in the core leaves results unmodified and does not fail the turn', async () => {
  const sandbox = new Sandbox(files)
  const name = pathToFileURL(join(createDebugPackage(sandbox.root), 'dist', 'rows', 'offload.js')).href
  const panicSites = ['export', 'background']
  const { results, stderr } = await sandbox.run({
    rows: [{ ...createOffloadEntry(), name }],
    steps: [readLargeFile(), { text: 'ok' }, readLargeFile('two.js')],
    task: TASK,
    input: { panicSites },
    drive: async ({ open, input }) => {
      const { say } = await open()
      for (const panicSite of input.panicSites) {
        process.env.OFFLOAD_TEST_PANIC = panicSite
        await say(input.task)
      }
    },
  })
  assert.ok(areUnmodified(results))
  assert.match(stderr, /^dsh-tool-offload: a result was left whole: a simulated panic$/m)
  assert.equal(new Set(stderr.split('\n')).size, stderr.split('\n').length, 'each warning is printed once')
})

test('no result is shrunk if another plugin has registered the tool, service and command names', async () => {
  const sandbox = new Sandbox(files)
  const { results, stderr } = await sandbox.run({
    steps: readSteps,
    task: TASK,
    input: { row: createOffloadEntry(extractConfig) },
    drive: async ({ ctx, open, input }) => {
      const output = { schema: { type: 'string' }, render: () => [] }
      ctx.tools.register({
        name: 'offload_recall',
        description: 'Other',
        parameters: { type: 'object' },
        output,
        execute: async () => '',
      })
      ctx.provide('toolOffload', { stats: () => 'other' })
      ctx.get('commands').register({ name: 'offload', description: 'Other', handler: () => ({ kind: 'success' }) })
      await ctx.plugin(await import(input.row.name), input.row.config)
      await (await open()).say(input.task)
    },
  })
  assert.ok(areUnmodified(results))
  assert.match(stderr, /^.*offload_recall is unavailable.*\n.*no ctx.toolOffload.*\n.*no \/offload.*\n$/)
})

test('unloading during a worker request leaks no listener, agent or tool, and a reload shrinks results', async () => {
  const sandbox = new Sandbox(files)
  const replies = [{ hang: true }, { text: 'KEEP: 422' }]
  const { results, returned } = await sandbox.run({
    steps: [readLargeFile(), { text: 'ok' }, readLargeFile('two.js')],
    worker: () => replies.shift(),
    task: TASK,
    input: {
      row: createOffloadEntry({
        ...WORKER_CONFIG,
        fallback: { mode: 'truncate' },
        concurrency: { maxWorkersGlobal: 1 },
        store: { retentionDays: 9 },
      }),
    },
    drive: async ({ ctx, open, load, input }) => {
      const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms))
      const { say } = await open()
      const captureState = () => ({
        listeners: Object.values(ctx.events._hooks).flat().length,
        exitHooks: process.listenerCount('exit'),
        agents: ctx.agents.list().length,
        tool: ctx.tools.get('offload_recall') !== undefined,
      })
      const before = captureState()
      const unload = await load(input.row.name, input.row.config)
      const turn = say(input.task)
      while (ctx.get('toolOffload').stats().runtime.started === 0) await sleep(10)
      await sleep(300)
      await unload()
      await turn
      await sleep(400)
      const after = captureState()
      await load(input.row.name, input.row.config)
      await say(input.task)
      return { before, after }
    },
  })
  assert.deepEqual(returned.after, returned.before)
  assert.ok(results[0].startsWith('<path>') && parseExcerptId(results[1]))
  assert.equal(listOriginals(sandbox).length, 1)
})

test('two harness processes share a home directory, and an incomplete ledger line corrupts no other entry', async () => {
  const sandbox = new Sandbox(files)
  const runTurn = () =>
    sandbox.run({
      rows: [createOffloadEntry(extractConfig)],
      steps: [...readSteps, createRecallStep({ lines: '422' })],
      task: TASK,
    })
  await runTurn()
  const ledgerPath = join(sandbox.home, 'tool-offload', 'ledger.jsonl')
  writeFileSync(ledgerPath, '{"v":1,"ti', { flag: 'a' })
  for (const { results } of await Promise.all([runTurn(), runTurn()])) assert.ok(results[2].includes(TARGET_LINE))
  writeFileSync(ledgerPath, readFileSync(ledgerPath, 'utf8').replace(/^{"v":1,"ti\n+/m, ''))
  assert.equal(readLedger(sandbox).filter(({ event }) => event === 'offload.completed').length, 6)
  assert.equal(listOriginals(sandbox).length, 2, 'equal text is stored once')
})

test('telemetry.enabled: false writes no ledger, and still updates the counters', async () => {
  const sandbox = new Sandbox(files)
  const { stats, returned } = await sandbox.run({
    rows: [createOffloadEntry({ ...extractConfig, telemetry: { enabled: false } })],
    steps: readSteps,
    task: TASK,
    drive: async ({ open, input }) => {
      const { say, command } = await open()
      await say(input.task)
      return command('/offload')
    },
  })
  assert.equal(stats.runtime.completed, 2)
  assert.match(returned.text, /^\d+% cheaper.*\n2 results shrunk\./s)
  assert.deepEqual(readdirSync(join(sandbox.home, 'tool-offload')), ['originals'])
})
