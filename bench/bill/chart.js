// Generates `docs/context.svg`: the context size of one recorded conversation, without and with the plugin. It uses the
// long conversation with the median saving.
// Usage: node bench/bill/chart.js DATA_DIRECTORY
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT, Sandbox } from '../../__test__/support/harness.js'
import { renderShape } from '../../dist/cli/page/markup.js'
import { buildContextChart, CHART_STYLE, sampleContexts } from '../../dist/shared/charts.js'
import { readConversations, writeLogs } from './conversations.js'
import { isLong, PRICES } from './metrics.js'
import { replayLogs } from './replayer.js'

const sandbox = new Sandbox()
const [firstRequest] = (await sandbox.run({})).requests
const conversations = readConversations(join(process.argv[2], 'conversations', 'open.jsonl.gz'))
const getCostRatio = ({ cost, stockCost }) => cost / stockCost
const longConversations = replayLogs(writeLogs(join(sandbox.root, 'logs'), conversations, firstRequest), PRICES.flash)
  .filter(isLong)
  .sort((first, second) => getCostRatio(first) - getCostRatio(second))
const medianConversation = longConversations[longConversations.length >> 1]

const title = `Tokens in each request of a real conversation, replayed: ${Math.round(100 - 100 * getCostRatio(medianConversation))}% cheaper`
const samples = sampleContexts(
  medianConversation.contexts.map(([baselineTokens, pluginTokens]) => [pluginTokens, baselineTokens]),
)
const [, figure] = buildContextChart(samples, { label: title, request: (number) => `Request ${number}` }).children
const [plot] = figure.children
Object.assign(plot.attributes, { x: 52, y: 58, width: 650, height: 190, overflow: 'visible' })
writeFileSync(
  join(ROOT, 'docs', 'context.svg'),
  `<svg xmlns="http://www.w3.org/2000/svg" width="720" height="280" font-family="system-ui, sans-serif">
<title>${title}</title>
<style>svg { --chart-text: #59636e; --chart-rule: #e3e6ea; --chart-gain: #2f6fed }${CHART_STYLE}</style>
<rect width="720" height="280" rx="8" fill="#fff"/>
<text x="16" y="24" font-size="14" font-weight="600">${title}</text>
<text x="16" y="43" font-size="12" fill="#59636e">- - Stock harness <tspan dx="12" fill="#2f6fed">── With the plugin</tspan></text>
<g class="offload-chart"><g>${renderShape(plot).source}</g></g>
</svg>
`,
)
