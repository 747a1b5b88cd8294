// Measures the time and memory of the core's conversation state as it grows. `steps.js` measures full harness steps.
import { formatReadResult, generateCode, ScriptedConversation } from '../../__test__/support/scripted.js'
import { estimateTokens } from '../../index.js'
import { computeMedian, printTable } from '../data.js'
import { formatRatio } from './timing.js'

/** A file of this many lines is about 700 tokens when it is read. */
const FILE_LINES = 36
const SAMPLE_STEPS = 100
const CONVERSATION_COUNT = 20

const buildReadResult = (index) =>
  formatReadResult(`/project/file${index}.js`, generateCode(`file${index}`, FILE_LINES))

async function measureElapsedMs(task) {
  const start = performance.now()
  await task()
  return performance.now() - start
}

/** Returns the duration of each of `stepCount` steps that plan a fold, which is never due, and read a new file. */
async function measureSteps(stepCount) {
  const scripted = new ScriptedConversation({ fold: { keepSteps: 10 * stepCount } }).addUserMessage('Tidy the project.')
  const durations = []
  for (let index = 0; index < stepCount; index++) {
    const text = buildReadResult(index)
    const runStep = () => scripted.applyFolds() && scripted.runStep('read', { file_path: `file${index}.js` }, text)
    durations.push(await measureElapsedMs(runStep))
  }
  return durations
}

async function buildConversation(stepCount, config) {
  const scripted = new ScriptedConversation(config).addUserMessage('Tidy the project.')
  for (let index = 0; index < stepCount; index++) {
    await scripted.runStep('read', { file_path: `file${index}.js` }, buildReadResult(index), {
      said: `File ${index} is next.`,
    })
  }
  return scripted
}

function getNativeBytes() {
  const { rss, heapTotal } = process.memoryUsage()
  return rss - heapTotal
}

/** Returns the bytes allocated per conversation built from `log`, and the fraction that closing it frees. */
function measureMemory({ log }) {
  const lines = log.map((event) => `${JSON.stringify(event)}\n`)
  function loadConversations() {
    const instances = Array.from({ length: CONVERSATION_COUNT }, () => new ScriptedConversation())
    for (const { conversation, prices } of instances) {
      for (const line of lines) conversation.applyEvents(Buffer.from(line), prices)
      globalThis.gc()
    }
    return instances
  }
  // The first batch also includes the process's one-time allocations.
  const warmupBatch = loadConversations()
  const residentBytes = [getNativeBytes()]
  const firstBatch = loadConversations()
  residentBytes.push(getNativeBytes())
  for (const { conversation } of firstBatch) conversation.close()
  const secondBatch = loadConversations()
  const firstBatchBytes = residentBytes[1] - residentBytes[0]
  const secondBatchBytes = getNativeBytes() - residentBytes[1]
  for (const { conversation } of [...warmupBatch, ...secondBatch]) conversation.close()
  return { bytes: firstBatchBytes / CONVERSATION_COUNT, freed: 1 - secondBatchBytes / firstBatchBytes }
}

const longConversation = await buildConversation(1000)
const text = Array.from({ length: 1000 }, (_, index) => buildReadResult(index)).join('')
const memory = measureMemory(longConversation)

await measureSteps(300)
const stepDurations = await measureSteps(10_000)
const getMedianStepMs = (endIndex) => computeMedian(stepDurations.slice(endIndex - SAMPLE_STEPS, endIndex))

async function measureMedianMs(task) {
  const samples = []
  for (let round = 0; round < 31; round++) samples.push(await measureElapsedMs(task))
  return computeMedian(samples)
}
const largeSource = generateCode('large', 990)
await longConversation.read('/project/large.js', largeSource, { offset: 1, limit: 2000 })
const editedResult = formatReadResult('/project/large.js', largeSource.replace('largePart70(', 'renamed('))
const repeatsMs = await measureMedianMs(() =>
  longConversation.decide('read', { file_path: '/project/large.js' }, editedResult),
)

const unfoldedConversation = await buildConversation(540)
const [{ steps: stepCount }] = unfoldedConversation.decider.planFolds(unfoldedConversation.conversation)
const recordMs = await measureMedianMs(() => unfoldedConversation.decider.planFolds(unfoldedConversation.conversation))

printTable(
  [`A conversation of ${Math.round(estimateTokens(text) / 1000)}K tokens at 1,000 steps`, 'Figure'],
  [
    ...[100, 1000, 10_000].map((endIndex) => [
      `The core's part of step ${endIndex}`,
      `${getMedianStepMs(endIndex).toFixed(2)} ms`,
    ]),
    [`Repeats in a ${Math.round(editedResult.length / 1000)} KB result, with the save`, `${repeatsMs.toFixed(2)} ms`],
    [`The record of ${stepCount} steps`, `${recordMs.toFixed(2)} ms`],
    ["Its memory, beside its context's text", formatRatio(memory.bytes / text.length)],
    ['Of which is free again after it is closed', `${Math.round(100 * memory.freed)}%`],
  ],
)
