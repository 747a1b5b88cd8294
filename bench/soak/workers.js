// Runs 200 agents and 20,000 results in the real harness, with a worker that fails one request in five. Throws if a
// result is lost or delivered to the wrong agent, or if a limit is exceeded.
import assert from 'node:assert/strict'
import { setTimeout as pause } from 'node:timers/promises'
import { createOffloadEntry, Sandbox } from '../../__test__/support/harness.js'
import { printTable } from '../data.js'

const MAX_WORKERS = 8

/** Runs inside the harness. */
async function runSoakTest({ ctx, open, input }) {
  const { setTimeout: pause } = await import('node:timers/promises')
  // Even rounds return prose, which needs no worker. Odd rounds return code, which needs one.
  const generateText = ({ owner, round }) => {
    const generateLine = (index) =>
      round % 2
        ? `function step${index}(state) {\n  return state.slots[${index}] + offsets.of("${owner}-${round}") * 100000;\n}\n`
        : `Entry ${index} of ${owner}-${round} describes an ordinary working day at the office, in plain words.\n\n`
    return (
      Array.from({ length: 90 }, (_, index) => generateLine(index)).join('') +
      (round % 2 ? '' : 'Refunds take eleven days.\n')
    )
  }
  const output = { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] }
  ctx.tools.register({
    name: 'emit',
    description: 'Emits',
    parameters: { type: 'object' },
    output,
    execute: async (args) => generateText(args),
  })

  let activeWorkerCount = 0
  let peakWorkerCount = 0
  const subagents = ctx.get('subagents')[Symbol.for('cordis.original')]
  const originalStart = subagents.start
  subagents.start = async function (provider, request) {
    activeWorkerCount++
    peakWorkerCount = Math.max(peakWorkerCount, activeWorkerCount)
    const run = await originalStart.call(this, provider, request)
    Promise.race([run.result, new Promise((resolve) => request.signal.addEventListener('abort', resolve))]).then(
      () => activeWorkerCount--,
    )
    return run
  }

  const agents = []
  for (let count = 0; count < 200; count++) agents.push(await open())
  for (const { say } of agents) await say(input.task)
  const recallTool = ctx.tools.get('offload_recall')
  const signal = new AbortController().signal
  const memorySamples = []
  let mismatchCount = 0
  const originalNow = Date.now
  for (let round = 0; round < 100; round++) {
    // Advance the clock, since a worker backoff would otherwise last longer than the run.
    Date.now = () => originalNow() + round * 60_000
    const callAndVerify = async ({ agent }, owner) => {
      const args = { owner, round }
      await pause(owner * (round % 2 ? 3 : 0))
      const [{ text }] = (
        await ctx.tools.execute({ callId: `${owner}-${round}`, name: 'emit', arguments: args, agent, signal })
      ).content
      const id = text.match(/^\[excerpt id=(\w+)/)?.[1]
      const fullText = id ? (await recallTool.execute({ id }, {})).replace(/^.*\n/, '') : text
      const hasExpectedTags = [...text.matchAll(/(?:of\(?"? ?)(\d+-\d+)/g)].every(
        ([, tag]) => tag === `${owner}-${round}`,
      )
      if (fullText !== generateText(args) || !hasExpectedTags) mismatchCount++
    }
    await Promise.all(agents.map(callAndVerify))
    if (round % 25 !== 24) continue
    globalThis.gc()
    memorySamples.push(process.memoryUsage())
  }
  await pause(1000)
  return {
    wrong: mismatchCount,
    mostWorkers: peakWorkerCount,
    memory: memorySamples,
    agentsLeft: ctx.agents.list().length,
  }
}

let workerRequestCount = 0
const FAILURE_RESPONSES = [{ status: 500 }, { hang: true }, { text: 'No.' }, { text: 'KEEP: 99999' }]
async function respondAsWorker() {
  const requestIndex = workerRequestCount++
  await pause(requestIndex % 20)
  return requestIndex % 5 === 0
    ? FAILURE_RESPONSES[(requestIndex / 5) % FAILURE_RESPONSES.length]
    : { text: 'KEEP: 4-6' }
}

const config = {
  routing: { allow: ['emit'], thresholds: { minBytes: 4000 } },
  workers: { default: { subagentProvider: 'spawn', model: 'cheap', timeoutMs: 1500 } },
  concurrency: { maxWorkersGlobal: MAX_WORKERS },
}
const { returned, stats } = await new Sandbox().run({
  rows: [createOffloadEntry(config)],
  worker: respondAsWorker,
  drive: runSoakTest,
  task: 'How long do refunds take?',
  env: { NODE_OPTIONS: '--expose-gc' },
})
const { runtime } = stats
const formatMegabytes = (field) => returned.memory.map((usage) => Math.round(usage[field] / 1e6)).join(', ')
printTable(
  [
    'Results',
    'Shrunk',
    'Workers asked',
    'Failed',
    'Most at once',
    'Lost or crossed',
    'Heap MB, by quarter',
    'Resident MB',
  ],
  [
    [
      runtime.candidates,
      runtime.completed,
      workerRequestCount,
      runtime.failed,
      returned.mostWorkers,
      returned.wrong,
      formatMegabytes('heapUsed'),
      formatMegabytes('rss'),
    ],
  ],
)
console.log(runtime.reasons)
assert.deepEqual(
  [returned.wrong, returned.agentsLeft, runtime.completed + runtime.failed + runtime.passthrough],
  [0, 200, 20_000],
)
assert.ok(returned.mostWorkers <= MAX_WORKERS)
