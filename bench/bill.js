// Replays recorded conversations under each policy, and prices every request. `docs/bill.md` explains the tables.
// Usage: node bench/bill.js DATA_FOLDER
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Sandbox } from '../__test__/support/harness.js'
import { readConversations, writeLogs } from './bill/conversations.js'
import { addMcpCalls } from './bill/mcp.js'
import { formatCostRatio, METRICS, PRICES } from './bill/metrics.js'
import { replayLogs } from './bill/replayer.js'
import { printTable } from './data.js'

const MCP_TOOL_COUNTS = [84, 731]
const STEPS_PER_MCP_CALL = 20
const THRESHOLDS_KB = [4, 8, 12, 16, 24]

const DISABLED = { enabled: false }
const NO_EXCERPTS = { allow: [] }
const POLICIES = {
  'All together, as by default': {},
  'Folding alone': { results: { repeats: DISABLED, routing: NO_EXCERPTS }, lean: false },
  'Repeats alone': { results: { fold: DISABLED, routing: NO_EXCERPTS }, lean: false },
  'Excerpts alone': { results: { fold: DISABLED, repeats: DISABLED }, lean: false },
  'Schemas alone': { results: DISABLED },
  'All, under the Lean mode preset': { lean: { include: ['*'] } },
  'All, with no familiar tools': { lean: { familiarTokens: 0 } },
  'All, with misses twice as many': { requestsPerMiss: 2 },
  'Baseline: keep the last 10 results': { baseline: 'last-10' },
  'Baseline: clear old results in batches': { baseline: 'batches' },
}

const [dataDirectory] = process.argv.slice(2)
if (!dataDirectory) {
  console.error('Usage: node bench/bill.js DATA_FOLDER')
  process.exit(1)
}

const sandbox = new Sandbox()
const [{ system, tools }] = (await sandbox.run({})).requests
const conversations = readConversations(join(dataDirectory, 'conversations', 'open.jsonl.gz'))
const logsWithoutMcp = writeLogs(join(sandbox.root, 'plain'), conversations, { system, tools })

function writeMcpLogs(toolCount, stepsPerCall) {
  const mcpTools = JSON.parse(readFileSync(join(dataDirectory, 'tools', `mix-${toolCount}.json`), 'utf8'))
  const logDirectory = join(sandbox.root, `${toolCount}-${stepsPerCall}`)
  return writeLogs(logDirectory, addMcpCalls(conversations, mcpTools, stepsPerCall), {
    system,
    tools: [...tools, ...mcpTools],
  })
}

function computeMetrics(policy) {
  const totals = {
    flash: replayLogs(logsWithoutMcp, PRICES.flash, policy),
    dear: replayLogs(logsWithoutMcp, PRICES.dear, policy),
  }
  return Object.values(METRICS).map((computeMetric) => computeMetric(totals))
}

const computeCostRatios = (logDirectories, policy) =>
  logDirectories.map((logDirectory) => formatCostRatio(replayLogs(logDirectory, PRICES.flash, policy)))
const logsWithMcp = MCP_TOOL_COUNTS.map((size) => writeMcpLogs(size, STEPS_PER_MCP_CALL))
const mcpColumnNames = MCP_TOOL_COUNTS.map((size) => `${size} MCP tools`)

printTable(
  ['Share of stock', ...Object.keys(METRICS), ...mcpColumnNames],
  Object.entries(POLICIES).map(([name, policy]) => [
    name,
    ...computeMetrics(policy),
    ...computeCostRatios(logsWithMcp, policy),
  ]),
)
printTable(
  ['One MCP call in', ...mcpColumnNames],
  [5, 100].map((steps) => [
    `${steps} steps`,
    ...computeCostRatios(MCP_TOOL_COUNTS.map((size) => writeMcpLogs(size, steps))),
  ]),
)
printTable(
  ['Thresholds', ...Object.keys(METRICS)],
  THRESHOLDS_KB.map((size) => {
    const thresholds = { minBytes: 1000 * size, minEstimatedTokens: 250 * size }
    return [`${size} KB`, ...computeMetrics({ results: { routing: { thresholds } } })]
  }),
)
