// Validates the replay: runs the recorded conversations on the real harness, without and with the plugin, and prices
// the requests that reach the model. It deliberately shares no pricing or miss detection code with the product.
// Usage: node bench/bill/live.js DATA_DIRECTORY [EVERY_NTH]
import { join } from 'node:path'
import { createLeanEntry, createOffloadEntry, FULL_ACCESS, Sandbox } from '../../__test__/support/harness.js'
import { printTable } from '../data.js'
import { readConversations } from './conversations.js'
import { METRICS, PRICES } from './metrics.js'
import { MissDetector } from './misses.js'

/** Runs inside the harness. Every tool keeps its declaration, and returns the result that the scripted model serves. */
async function runConversation({ ctx, open, input }) {
  const fetchScriptValue = async (key) => (await fetch(`${input.url}/${encodeURIComponent(key)}`)).json()
  const { agent, say } = await open()
  for (const name of input.tools) {
    const { description = name, parameters = { type: 'object' } } = ctx.tools.get(name, agent) ?? {}
    agent.ctx.get('tools').register({
      ...{ name, description, parameters },
      output: { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] },
      async execute() {
        const { text, is_error: isError } = await fetchScriptValue('result')
        if (isError) throw new Error(text)
        return text
      },
    })
  }
  ctx.on('agent/pre-step', async (_, next) => {
    const decision = await next()
    const addedMessages = (await fetchScriptValue('added')).map(({ text, source }) => ({
      id: crypto.randomUUID(),
      role: 'user',
      content: [{ type: 'text', text }],
      source,
    }))
    return { ...decision, messages: [...(decision.messages ?? []), ...addedMessages] }
  })
  for (let text = await fetchScriptValue('turn'); text !== null; text = await fetchScriptValue('turn')) await say(text)
}

/** Builds a scripted model that replays `steps`, and the HTTP pages from which `runConversation` fetches its inputs. */
function buildModelScript({ steps }) {
  const missDetector = new MissDetector()
  let nextStepIndex = 0
  let results = []
  let deliveredStepIndex = -1
  let hasFetched = false
  const pages = {
    get '/turn'() {
      return JSON.stringify(steps[nextStepIndex] ? (steps[nextStepIndex].user.shift() ?? 'Go on.') : null)
    },
    get '/added'() {
      const { user = [], injected } = deliveredStepIndex < nextStepIndex ? (steps[nextStepIndex] ?? {}) : {}
      deliveredStepIndex = nextStepIndex
      const notices = injected ? [{ text: injected, source: { kind: 'notice' } }] : []
      return JSON.stringify([...user.map((text) => ({ text, source: { kind: 'user' } })), ...notices])
    },
    get '/result'() {
      return JSON.stringify(results.shift())
    },
  }
  function buildReply(request) {
    if (!steps[nextStepIndex]) return { text: '.' }
    const fetched = hasFetched ? undefined : missDetector.predictFetch(steps[nextStepIndex], request.raw)
    hasFetched = fetched !== undefined
    if (hasFetched) {
      results = [{ text: fetched }]
      return { calls: [{ name: 'fetch_again', args: { id: '0'.repeat(20), step: nextStepIndex } }] }
    }
    const { say: assistantText, reasoning, calls } = steps[nextStepIndex]
    missDetector.recordStep(steps[nextStepIndex])
    nextStepIndex++
    results = [...calls]
    return { text: assistantText || (calls.length > 0 ? '' : '.'), reasoning, calls: calls.map(toModelCall) }
  }
  return { pages, steps: buildReply }
}

const toModelCall = ({ tool, arguments: args }) => ({ name: tool, args })

async function measureUsage(conversation, pluginEntries) {
  const tools = new Set(conversation.steps.flatMap(({ calls }) => calls.map(({ tool }) => tool)))
  const { requests, stats } = await new Sandbox().run({
    ...buildModelScript(structuredClone(conversation)),
    rows: pluginEntries,
    drive: runConversation,
    input: { tools: [...tools, 'fetch_again'] },
    env: FULL_ACCESS,
    keep: ({ role, usage }) => ({ role, usage }),
  })
  if (stats?.runtime.refusedWrites > 0) throw new Error(`a write was refused in ${conversation.id}`)
  return requests.map(({ usage }) => usage)
}

function computeTotals(baselineUsages, pluginUsages, prices) {
  const sumBy = (usages, getValue) => usages.reduce((total, usage) => total + getValue(usage), 0)
  const computeCost = ({ input, cached, output }) => input + cached * prices.cachedInput + output * prices.output
  const getContextTokens = ({ input, cached }) => input + cached
  return {
    requests: baselineUsages.length,
    extraRequests: pluginUsages.length - baselineUsages.length,
    stockCost: sumBy(baselineUsages, computeCost),
    cost: sumBy(pluginUsages, computeCost),
    stockContext: sumBy(baselineUsages, getContextTokens),
    context: sumBy(pluginUsages, getContextTokens),
  }
}

const [dataDirectory, sampleInterval = 1] = process.argv.slice(2)
const runs = []
for (const [index, conversation] of readConversations(
  join(dataDirectory, 'conversations', 'open.jsonl.gz'),
).entries()) {
  if (index % sampleInterval !== 0) continue
  const baselineUsages = await measureUsage(conversation, [])
  const measureWithPrices = async (prices) =>
    computeTotals(
      baselineUsages,
      await measureUsage(conversation, [createOffloadEntry({ prices }), createLeanEntry()]),
      prices,
    )
  runs.push({ flash: await measureWithPrices(PRICES.flash), dear: await measureWithPrices(PRICES.dear) })
  console.error(index, conversation.steps.length, JSON.stringify(runs.at(-1).flash))
}
const totals = { flash: runs.map(({ flash }) => flash), dear: runs.map(({ dear }) => dear) }
printTable(
  ['Share of stock, on the real harness', ''],
  Object.entries(METRICS).map(([name, computeMetric]) => [name, computeMetric(totals)]),
)
