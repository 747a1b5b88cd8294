// Times the schema path inside the real harness, each metric against its baseline.
// Usage: node bench/speed/schemas.js <data directory>
import { execFileSync } from 'node:child_process'
import { resolve } from 'node:path'
import { createLeanEntry, Sandbox } from '../../__test__/support/harness.js'
import { printTable, readRecords } from '../data.js'
import { formatRatio } from './timing.js'

const toolsDirectory = resolve(process.argv[2] ?? '', 'tools')
const STARTUP_COUNT = 5

/** Runs inside the harness. The two timings of each pair alternate, so that both run under the same system load. */
async function measureSchemaPath({ ctx, open, load, input }) {
  const { readFileSync } = await import('node:fs')
  const samples = {}
  const recordSample = (name, timings) => {
    samples[name] ??= []
    samples[name].push(timings)
  }
  // In milliseconds: wall-clock time, CPU time of all threads, and CPU time of the event loop's thread.
  const toCpuMs = ({ user, system }) => (user + system) / 1000
  const readClocks = () => [performance.now(), toCpuMs(process.cpuUsage()), toCpuMs(process.threadCpuUsage())]
  const subtractTimings = (timings, others) => timings.map((ms, clockIndex) => ms - others[clockIndex])
  async function measureTime(name, task) {
    const start = readClocks()
    const result = await task()
    recordSample(name, subtractTimings(readClocks(), start))
    return result
  }
  const readJson = (path) => JSON.parse(readFileSync(`${input.folder}/${path}`, 'utf8'))
  const registerTools = (tools) => {
    const output = { schema: { type: 'string' }, render: () => [] }
    return tools.map((tool) => ctx.tools.register({ ...tool, output, execute: async () => '' }))
  }

  /** Records under `name` the longest time for which `task` blocks the event loop. */
  async function timeStall(name, task) {
    let longest = [0, 0, 0]
    let lastTimings = readClocks()
    let isDone = false
    const sampleStall = () => {
      longest = subtractTimings(readClocks(), lastTimings).map((ms, clockIndex) => Math.max(ms, longest[clockIndex]))
      lastTimings = readClocks()
      if (!isDone) setImmediate(sampleStall)
    }
    setImmediate(sampleStall)
    await task()
    isDone = true
    sampleStall()
    recordSample(name, longest)
  }

  // The plugin wraps `assemble`, so its own time is the total minus the time of the wrapped method.
  const prompt = ctx.get('systemPrompt')[Symbol.for('cordis.original')]
  const originalAssemble = prompt.assemble
  let innerTimings
  prompt.assemble = async function (context) {
    const start = readClocks()
    const assembly = await originalAssemble.call(this, context)
    innerTimings = subtractTimings(readClocks(), start)
    return assembly
  }
  async function timeHook(name, { agent }) {
    const start = readClocks()
    await ctx.get('systemPrompt').assemble({ agent, scope: agent })
    recordSample(name, subtractTimings(subtractTimings(readClocks(), start), innerTimings))
  }

  const mix = readJson('mix-731.json')
  const disposers = registerTools(mix)
  for (const level of ['auto', 'compact']) {
    for (let round = 0; round < 10; round++) {
      // Reload the plugin, so that it has not cached the tools.
      const unload = await load(input.row, { level })
      const [conversation, secondConversation] = [await open(), await open()]
      await timeHook(`new ${level}`, conversation)
      for (let step = 0; step < 5; step++) await timeHook(`unchanged ${level}`, conversation)
      await timeHook(`known ${level}`, secondConversation)
      const copy = structuredClone(mix)
      await measureTime('stringify', () => JSON.stringify(copy))
      for (const opened of [conversation, secondConversation]) await opened.dispose()
      await unload()
    }
  }

  const { checkArguments, leanTools } = await import(input.core)
  for (let round = 0; round < 20; round++) {
    await measureTime('leanTools', () => leanTools(mix, { level: 'compact' }))
    await measureTime('stringify again', () => JSON.stringify(mix))
  }

  const [baselineConversation, leanConversation] = [await open(), await open()]
  for (let round = 0; round < 3; round++) {
    for (let step = 0; step < 5; step++) await measureTime('stock step', () => baselineConversation.say('Go.'))
    const unload = await load(input.row)
    for (let step = 0; step < 5; step++) await measureTime('lean step', () => leanConversation.say('Go.'))
    await unload()
  }

  for (const dispose of disposers) dispose()
  const allTools = readJson('tasks/mcp.tools.json')
  registerTools(allTools)
  const { agent, say } = await open()
  // Run the harness's part of a step beforehand, so that each stall is caused by the plugin.
  const assembly = await originalAssemble.call(ctx.get('systemPrompt'), { agent, scope: agent })
  const timedAssemble = prompt.assemble
  prompt.assemble = async () => assembly
  const unloadCompact = await load(input.row, { level: 'compact' })
  await timeStall('new tools stall', () => ctx.get('systemPrompt').assemble({ agent, scope: agent }))
  await unloadCompact()
  prompt.assemble = timedAssemble

  await load(input.row)
  await say('Go.')
  const searchTool = ctx.tools.get('lean_search', agent)
  const runSearch = (query) => searchTool.execute({ query }, { agent })
  await timeStall('first search stall', () => runSearch('read a file'))
  for (const query of input.queries) await measureTime('search', () => runSearch(query))
  const callContext = { callId: 'a', rootCallId: 'a', agent, signal: AbortSignal.timeout(9000) }
  const callWithoutLookup = () => ctx.tools.get('lean_call', agent).execute({ name: allTools[0].name }, callContext)
  await timeStall('first call stall', callWithoutLookup)

  for (const { tools, arguments: args } of input.calls) {
    const tool = allTools.find(({ name }) => name === tools[0])
    checkArguments(tool, args)
    await measureTime('check', () => checkArguments(tool, args))
  }
  return samples
}

const readTasks = (...names) => names.flatMap((name) => readRecords(`${toolsDirectory}/tasks/${name}.jsonl`))
const input = {
  folder: toolsDirectory,
  row: createLeanEntry().name,
  core: new URL('../../index.js', import.meta.url).href,
  queries: readTasks('search-agent-queries', 'search-paraphrase', 'search-pagerduty').map(({ query }) => query),
  calls: readTasks('calls-pagerduty', 'calls-livemcp-observed'),
}
const runs = []
for (let boot = 0; boot < STARTUP_COUNT; boot++)
  runs.push((await new Sandbox().run({ drive: measureSchemaPath, input })).returned)
/** Returns the lower quartile of the samples of `name` for each clock, since system load can only increase a time. */
function getLowerQuartileMs(name) {
  const allTimings = runs.flatMap((samples) => samples[name])
  return [0, 1, 2].map(
    (clockIndex) => allTimings.map((timings) => timings[clockIndex]).sort((a, b) => a - b)[allTimings.length >> 2],
  )
}

const buildAbsoluteRow = (path, name) => [
  path,
  ...getLowerQuartileMs(name).map((durationMs) => `${durationMs.toFixed(durationMs < 0.1 ? 3 : 2)} ms`),
]
const buildRelativeRow = (path, name, label, baselineName) => [
  `${path}, beside ${label}`,
  ...getLowerQuartileMs(name).map((durationMs, clockIndex) =>
    formatRatio(durationMs / getLowerQuartileMs(baselineName)[clockIndex]),
  ),
]
printTable(
  ['Path', 'Elapsed', 'CPU', 'CPU of the event loop'],
  [
    ...['auto', 'compact'].flatMap((level) =>
      ['unchanged', 'known', 'new'].map((state) =>
        buildRelativeRow(`The hook, 731 ${state} tools, ${level}`, `${state} ${level}`, 'JSON.stringify', 'stringify'),
      ),
    ),
    buildRelativeRow('leanTools, 731 tools, compact', 'leanTools', 'JSON.stringify', 'stringify again'),
    buildRelativeRow('A model step, 731 tools', 'lean step', 'the stock harness', 'stock step'),
    buildAbsoluteRow('lean_search, 1,456 tools', 'search'),
    buildAbsoluteRow('An argument check, warm', 'check'),
    buildAbsoluteRow('The longest stall: 1,456 new tools, compact', 'new tools stall'),
    buildAbsoluteRow('The longest stall: the first lean_search', 'first search stall'),
    buildAbsoluteRow('The longest stall: the first call of a deferred tool', 'first call stall'),
  ],
)

/** Runs in a separate process, so that its peak memory reflects one input size. */
async function measureScaling({ core, tools, copies: copyCount, work: operation }) {
  const { readFileSync } = await import('node:fs')
  const { leanTools, searchTools } = await import(core)
  const mix = JSON.parse(readFileSync(tools, 'utf8'))
  const copyTools = (_, copyIndex) =>
    mix.map((tool) => ({ ...tool, name: tool.name.replace('mcp__', `mcp__c${copyIndex}`) }))
  const list = Array.from({ length: copyCount }, copyTools).flat()
  let runCount = 0
  // The index is rebuilt whenever the list differs from the previous one.
  const runOperation = (toolList) =>
    operation === 'index'
      ? searchTools(toolList.slice(runCount++ % 2), 'a', 1)
      : leanTools(toolList, { level: operation })
  runOperation(list.slice(0, 2))
  const initialRss = process.memoryUsage.rss()
  runOperation(list)
  const bytes = 1024 * process.resourceUsage().maxRSS - initialRss
  const samples = Array.from({ length: 25 }, () => {
    const start = process.cpuUsage()
    runOperation(list)
    const { user, system } = process.cpuUsage(start)
    return user + system
  })
  console.log(JSON.stringify([Math.min(...samples), bytes]))
}

function buildScalingRow(operation) {
  const [singleMetrics, tenfoldMetrics] = [1, 10].map((copyCount) => {
    const source = `(${measureScaling})(${JSON.stringify({ core: input.core, tools: `${toolsDirectory}/mix-731.json`, copies: copyCount, work: operation })})`
    return JSON.parse(execFileSync(process.execPath, ['--eval', source]))
  })
  return [
    operation,
    ...[0, 1].map((metricIndex) => formatRatio(tenfoldMetrics[metricIndex] / singleMetrics[metricIndex])),
  ]
}
printTable(['7,310 tools beside 731', 'CPU time', 'Peak memory'], ['auto', 'compact', 'index'].map(buildScalingRow))
