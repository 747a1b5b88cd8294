// Times the web app's endpoints in the real web profile, with a full ledger and a long conversation.
// Usage: node bench/speed/web.js [DATA_DIRECTORY]   The data adds 731 MCP tools. OFFLOAD_TEST_HOST selects the harness.
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { writeHomeFile } from '../../__test__/support/cli.js'
import { createLeanEntry, createOffloadEntry, HOST, Sandbox } from '../../__test__/support/harness.js'
import { buildLedgerEntries, toJsonLines } from '../../__test__/support/ledger.js'
import { callTool } from '../../__test__/support/model.js'
import { generateCode } from '../../__test__/support/scripted.js'
import { waitUntil, withWeb } from '../../__test__/support/web.js'

/** In MiB. The conversation appends to the last file, and must not trigger its rotation. */
const LEDGER_FILE_SIZES = { 'ledger-1-1': 8, 'ledger-2-1': 8, 'ledger-3-1': 8.5, ledger: 7.2 }
const STEP_COUNT = 300
const REPEAT_COUNT = 30

/** Runs inside the harness. On each `SIGUSR2` it prints the CPU time and the longest stall since the last one. */
async function monitorEventLoop() {
  const { monitorEventLoopDelay } = await import('node:perf_hooks')
  const delayHistogram = monitorEventLoopDelay({ resolution: 1 })
  let previousCpuUsage = process.cpuUsage()
  delayHistogram.enable()
  process.on('SIGUSR2', () => {
    const { user, system } = process.cpuUsage(previousCpuUsage)
    console.log(`loop: ${JSON.stringify({ stallMs: delayHistogram.max / 1e6, cpuMs: (user + system) / 1000 })}`)
    delayHistogram.reset()
    previousCpuUsage = process.cpuUsage()
  })
  console.log(`pid: ${process.pid}`)
}

/** Runs inside the harness. */
function registerTools(ctx, { tools }) {
  const output = { schema: { type: 'string' }, render: () => [] }
  for (const tool of tools) ctx.tools.register({ ...tool, output, execute: async () => '' })
}

const [dataDirectory] = process.argv.slice(2)
const tools = dataDirectory ? JSON.parse(readFileSync(join(dataDirectory, 'tools', 'mix-731.json'), 'utf8')) : []
const names = Array.from({ length: STEP_COUNT }, (_, index) => `f${index}`)
const sandbox = new Sandbox(Object.fromEntries(names.map((name) => [`${name}.js`, generateCode(name, 300)])))
const storeDirectory = join(sandbox.home, 'tool-offload')
const getLedgerBytes = () =>
  readdirSync(storeDirectory).reduce(
    (sum, name) => sum + (name.startsWith('ledger') ? statSync(join(storeDirectory, name)).size : 0),
    0,
  )
let conversationCount = 0
for (const [fileStem, sizeMib] of Object.entries(LEDGER_FILE_SIZES)) {
  let lines = ''
  while (lines.length < sizeMib * 2 ** 20)
    lines += toJsonLines(buildLedgerEntries(`past-${++conversationCount}`, Date.now() - 3e6 * conversationCount, 100))
  writeHomeFile(sandbox, `tool-offload/${fileStem}.jsonl`, lines)
}

const options = {
  rows: [
    createOffloadEntry({ strategy: 'extract' }),
    createLeanEntry(),
    sandbox.createPluginEntry(monitorEventLoop),
    sandbox.createPluginEntry(registerTools, { config: { tools } }),
  ],
  steps: names.map((name) => callTool('read', { file_path: `${name}.js` }, `Where is ${name}Part3?`)),
  keep: () => ({}),
}
await withWeb(sandbox, options, async (web) => {
  const session = await web.open('standard')
  await web.say(session, 'Survey the files.')
  const getLoopReports = () => web.output.match(/(?<=^loop: ).*(?=\n)/gm) ?? []
  async function sampleEventLoop() {
    const previousCount = getLoopReports().length
    process.kill(Number(/^pid: (\d+)/m.exec(web.output)[1]), 'SIGUSR2')
    return JSON.parse(await waitUntil(() => getLoopReports()[previousCount]))
  }
  async function measureEndpoint(name, repeatCount, task) {
    await delay(1000)
    await sampleEventLoop()
    const durations = []
    while (durations.length < repeatCount) {
      const start = performance.now()
      const response = await task()
      if (response && !('value' in response)) throw new Error(JSON.stringify(response))
      durations.push(performance.now() - start)
    }
    const { stallMs, cpuMs } = await sampleEventLoop()
    const medianMs = durations.sort((first, second) => first - second)[repeatCount >> 1]
    const cells = [medianMs, cpuMs / repeatCount, stallMs].map((ms) => ms.toFixed(1).padStart(10))
    console.log(name.padEnd(34), ...cells)
  }

  console.log(
    `Harness ${HOST}, a ledger of ${(getLedgerBytes() / 2 ** 20).toFixed(1)} MiB, ${STEP_COUNT} steps, ${tools.length} MCP tools. In ms:`,
  )
  console.log(''.padEnd(34), ...['Median', 'CPU each', 'Max stall'].map((title) => title.padStart(10)))
  const createRequester = (endpoint, payload) => () =>
    web.callEndpoint('tool-offload', endpoint, { session, ...payload })
  await measureEndpoint("The app's own list of presets", REPEAT_COUNT, async () => ({ value: await web.listPresets() }))
  await measureEndpoint('First status, which loads the code', 1, createRequester('status'))
  await measureEndpoint('Each later status', REPEAT_COUNT, createRequester('status'))
  const { value: omissions } = await createRequester('cuts')()
  await measureEndpoint(`The list of ${omissions.length} cuts`, REPEAT_COUNT, createRequester('cuts'))
  await measureEndpoint('The text of one cut', REPEAT_COUNT, createRequester('seen', { seq: omissions[0].seq }))
  await measureEndpoint('The tool that a loose name means', 5, () =>
    web.callEndpoint('tool-offload', 'tool', { name: 'list_issues' }),
  )
  await measureEndpoint('The settings, loading their code', 5, () =>
    web.callEndpoint('tool-offload-settings', 'settings', {}),
  )
  await measureEndpoint('The savings over time', 5, () => web.callEndpoint('tool-offload-settings', 'history', {}))
  const otherSession = await web.open('standard')
  await measureEndpoint('First status of another one', 1, createRequester('status', { session: otherSession }))
})
