// Runs one long conversation on the real harness twice, without the plugin and with its defaults, and compares the two.
import { createLeanEntry, createOffloadEntry } from '../__test__/support/harness.js'
import { getFoldRecords } from '../__test__/support/offload.js'
import { runSession } from './demo/session.js'

const TURN_COUNT = 25
const BAR_WIDTH = 24
/** DeepSeek flash's list prices, in dollars per token. */
const PRICES = { cached: 0.006e-6, input: 0.3e-6, output: 1.2e-6 }

console.log('Playing a conversation twice. The harness and its tools are real; the model is scripted, on loopback.')
const selectRequestFields = ({ role, usage, last: lastMessage, users }) => ({
  role,
  usage,
  last: lastMessage,
  records: getFoldRecords({ users }),
})
const [baselineRun, pluginRun] = await Promise.all(
  [[], [createOffloadEntry(), createLeanEntry()]].map((pluginEntries) =>
    runSession(TURN_COUNT, pluginEntries, { keep: selectRequestFields }),
  ),
)

function printSection(title, text = '', maxLines = 12) {
  const allLines = text.replaceAll(pluginRun.sandbox.project, '.').split('\n')
  const visibleLines = allLines.slice(0, maxLines).map((line) => (line.length > 200 ? `${line.slice(0, 200)}…` : line))
  console.log(
    `\n── ${title} ──\n${visibleLines.join('\n')}${allLines.length > maxLines ? `\n(${allLines.length - maxLines} more lines)` : ''}`,
  )
}

const results = pluginRun.requests.map(({ last: lastMessage }) => lastMessage ?? '')
const isRepeat = (text) => text.includes(': same as ')
printSection(
  'A large file, as the model got it',
  results.find((text) => text.startsWith('[excerpt') && !isRepeat(text)),
  24,
)
printSection(
  'A check that was run again',
  results.find((text) => isRepeat(text) && text.includes('passed')),
)
const [record] = pluginRun.requests.at(-1).records.toSorted((first, second) => second.length - first.length)
printSection('Old steps, folded', record.slice(record.indexOf('[record')))

const getContextTokens = ({ usage }) => usage.input + usage.cached
const maxContextTokens = getContextTokens(baselineRun.requests.at(-1))
const formatBar = (request) =>
  `${'█'.repeat(Math.ceil((BAR_WIDTH * getContextTokens(request)) / maxContextTokens)).padEnd(BAR_WIDTH)} ${Math.round(getContextTokens(request) / 1000)}K`.padEnd(
    BAR_WIDTH + 7,
  )
console.log(`\n── Tokens in the context ──\nStep  ${'Stock'.padEnd(BAR_WIDTH + 7)}With the plugin`)
for (let step = 10; step <= baselineRun.requests.length; step += 10) {
  console.log(
    `${String(step).padStart(4)}  ${formatBar(baselineRun.requests[step - 1])}${formatBar(pluginRun.requests[step - 1]).trimEnd()}`,
  )
}

const computeCost = ({ usage }) => Object.entries(PRICES).reduce((sum, [kind, price]) => sum + usage[kind] * price, 0)
const [baselineCost, pluginCost] = [baselineRun, pluginRun].map(({ requests }) =>
  requests.reduce((sum, request) => sum + computeCost(request), 0),
)
console.log(
  `\n── The bill, at DeepSeek flash's prices ──\nStock $${baselineCost.toFixed(3)}, with the plugin $${pluginCost.toFixed(3)}: ${Math.round(100 - (100 * pluginCost) / baselineCost)}% cheaper.`,
)
console.log('This model seldom goes back for what was left out. docs/bill.md has the figures for real conversations.')
printSection('What /offload says', pluginRun.returned)
