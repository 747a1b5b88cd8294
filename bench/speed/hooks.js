// Times the hooks of the result plugin entry inside the real harness.
import { createLeanEntry, createOffloadEntry, Sandbox } from '../../__test__/support/harness.js'
import { callTool } from '../../__test__/support/model.js'
import { computeMedian, formatReadResult, printTable } from '../data.js'
import { INPUTS } from './inputs.js'

const STARTUP_COUNT = 11

/** Runs inside the harness. */
async function measureHooks({ ctx, open, load, input }) {
  const metrics = { boot: performance.now() }
  const config = { strategy: 'extract', routing: { allow: ['read', 'web_fetch'] } }
  const [offload, lean] = input.rows
  const unloaders = [await load(offload, config), await load(lean)]
  metrics.load = performance.now() - metrics.boot
  for (const unload of unloaders) await unload()
  if (input.isLoadOnly) return metrics

  const { readFileSync } = await import('node:fs')
  const { agent, say } = await open()
  const signal = new AbortController().signal
  let callId
  const buildExecution = (name, args) => ({ callId, rootCallId: callId, name, arguments: args, agent, signal })
  const emitResult = (name, text, args = {}) => {
    const result = { isError: false, content: [{ type: 'text', text }] }
    return ctx.waterfall('tools/post-execute', buildExecution(name, args), result, async () => ({ kind: 'accept' }))
  }
  async function measureMedianMs(task, batchSize) {
    const samples = []
    for (let round = 0; round < 15; round++) {
      const start = performance.now()
      for (let count = 0; count < batchSize; count++) await task()
      samples.push((performance.now() - start) / batchSize)
    }
    return samples.sort((a, b) => a - b)[7]
  }
  const [readResult, mediumResult, pageResult, hugeResult] = ['read', 'middling', 'page', 'huge'].map((name) =>
    readFileSync(name, 'utf8'),
  )
  const passthroughCases = {
    'A small read': () => emitResult('read', readResult.slice(0, 2000), { file_path: 'a' }),
    'A read just under the threshold': () => emitResult('read', mediumResult, { file_path: 'a' }),
    'An unrouted 30 KB result in Chinese': () => emitResult('mcp__wiki__page', pageResult),
  }

  const removeEmptyHook = ctx.on('tools/post-execute', async (_, __, next) => next())
  for (const [name, task] of Object.entries(passthroughCases)) metrics[name] = -(await measureMedianMs(task, 500))
  removeEmptyHook()
  await load(offload, config)
  // The plugin handles only the results of calls that the model has made, so one call stays open from here on.
  callId = await new Promise((resolve) => {
    function holdCall(_, exec) {
      resolve(exec.callId)
      return new Promise((release) => exec.signal.addEventListener('abort', () => release('')))
    }
    const output = { schema: { type: 'string' }, render: () => [] }
    ctx.tools.register({ name: 'hold', description: '', parameters: { type: 'object' }, output, execute: holdCall })
    say(input.task)
  })
  for (const [name, task] of Object.entries(passthroughCases)) metrics[name] += await measureMedianMs(task, 500)

  const shrinkRead = () => emitResult('read', readResult, { file_path: 'index.js' })
  const [, id] = (await shrinkRead()).content[0].text.match(/id=(\w+)/)
  const recallTool = ctx.tools.get('offload_recall')
  metrics['Shrinking a 30 KB read, with its save'] = await measureMedianMs(shrinkRead, 3)
  for (const recallArguments of [{ lines: '100-200' }, { pattern: 'session' }, { query: 'flush the session' }]) {
    metrics[`offload_recall by ${Object.keys(recallArguments)}`] = await measureMedianMs(
      () => recallTool.execute({ id, ...recallArguments }, { agent }),
      10,
    )
  }
  const runWriteGuard = (path) =>
    ctx.waterfall('tools/pre-execute', buildExecution('write', { file_path: path, content: readResult }), async () => ({
      kind: 'allow',
    }))
  for (const [name, path, expectedKind] of [
    ['allowing a 30 KB write', 'new.js', 'allow'],
    ['refusing one', 'source.js', 'deny'],
  ]) {
    if ((await runWriteGuard(path)).kind !== expectedKind) throw new Error(`the guard is not ${name}`)
    metrics[`The write guard, ${name}`] = await measureMedianMs(() => runWriteGuard(path), 50)
  }

  let lastTickMs = performance.now()
  let maxStallMs = 0
  const stallTimer = setInterval(() => {
    maxStallMs = Math.max(maxStallMs, performance.now() - lastTickMs)
    lastTickMs = performance.now()
  }, 1)
  const excerpt = (await emitResult('read', hugeResult, { file_path: 'index.js' })).content[0].text
  await recallTool.execute({ id: excerpt.match(/id=(\w+)/)[1], pattern: 'flush' }, { agent })
  clearInterval(stallTimer)
  metrics['The longest stall while a 10 MB result is shrunk and recalled'] = maxStallMs
  agent.cancel({ kind: 'user' })
  return metrics
}

const code = INPUTS.code(30_000)
const sandbox = new Sandbox({
  read: code.text,
  'source.js': INPUTS.code(60_000).text,
  middling: formatReadResult('a', INPUTS.prose(8000).text).text,
  page: INPUTS.Chinese(30_000).text,
  huge: INPUTS.code(10_000_000).text,
})
const runs = []
for (let boot = 0; boot < STARTUP_COUNT; boot++) {
  const input = { rows: [createOffloadEntry().name, createLeanEntry().name], isLoadOnly: boot < STARTUP_COUNT - 1 }
  // Disable the compile cache that the tests use, since users have none.
  runs.push(
    (
      await sandbox.run({
        drive: measureHooks,
        steps: [callTool('read', { file_path: 'source.js' }), callTool('hold', {})],
        input,
        task: code.task,
        env: { NODE_COMPILE_CACHE: '' },
      })
    ).returned,
  )
}
const { boot: _, load: __, ...metrics } = runs.at(-1)
const [boot, load] = ['boot', 'load'].map((name) => computeMedian(runs.map((run) => run[name])))
printTable(
  ['In the harness', 'ms', 'Beside'],
  [
    ['Loading both rows', load.toFixed(1), `${((100 * load) / boot).toFixed(1)}% of the boot`],
    ...Object.entries(metrics).map(([name, ms], index) => [
      name,
      ms.toFixed(3),
      index < 3 ? 'more than an empty hook' : '',
    ]),
  ],
)
