// Formats the estimate's messages and tables, for both the terminal and the HTML page.
import type { CostShare, SavingsEstimate } from '../../../binding.cjs'
import { formatCount, formatInteger, formatPercent } from '../../shared/format.js'
import { createCostFormatter, formatCostChange, formatCostWithUnit, getUnitName } from '../../shared/metrics.js'
import { formatCoverage, formatLines, formatList, formatTable, truncateName } from '../output.js'

export interface EstimateReport extends Omit<SavingsEstimate, 'variants'> {
  /** The session log directory. */
  sessions: string
  /** A Unix timestamp in milliseconds, or null for all logs. */
  since: number | null
  /** Null when costs are in uncached input tokens. */
  currency: string | null
  /** The saving as a fraction of the baseline cost. Negative for a loss. */
  shareSaved: number
  /** Settings that would save a further share, as measured on a sample of the logs. */
  suggestions: { row: string; setting: string; effect: string; shareSaved: number }[]
  notes: string[]
}

const MAX_COST_SHARES = 10

export function formatHeadline({ requests, unit, stock, withPlugin, shareSaved }: EstimateReport): string {
  if (requests === 0) return 'There is no conversation to replay.'
  return `You paid ${formatCostWithUnit(unit, stock.cost)}. With the plugin it would have been about ${formatCostWithUnit(unit, withPlugin.cost)}: ${formatCostChange(shareSaved)}.`
}

export const formatContextNote = ({ extraRequests, stock, withPlugin }: EstimateReport): string =>
  `The average request had ${formatInteger(stock.meanContextTokens)} tokens, and would have had ${formatInteger(withPlugin.meanContextTokens)}. There would have been ${extraRequests > 0 ? formatCount(extraRequests, 'more request') : 'no extra request'}.`

/** Returns a note if `hadPlugin` is positive. Otherwise an existing user would conclude that nothing is saved. */
export const formatPluginNotes = ({ hadPlugin }: EstimateReport): string[] =>
  hadPlugin > 0
    ? [
        `${formatCount(hadPlugin, 'conversation')} already had the plugin. What it saved there is not in these figures, but in those of the report subcommand.`,
      ]
    : []

function formatShareLabel({ purpose, name }: CostShare): string {
  if (purpose === 'declarations') return `Declaring tools: ${name}`
  if (purpose === 'results') return `Results of ${name}`
  return purpose === 'output' ? "The assistant's own output" : 'The prompt and your messages'
}

/** Returns the largest costs in `spentOn`, then the remainder. Each includes resending its text in later requests. */
export function getCostShares({ spentOn, stock }: EstimateReport): { label: string; cost: number }[] {
  const shares = spentOn.filter(({ cost }) => cost >= stock.cost / 200 && cost > 0).slice(0, MAX_COST_SHARES)
  const remainingCost = spentOn.slice(shares.length).reduce((sum, { cost }) => sum + cost, 0)
  const labeledShares = shares.map((share) => ({ label: truncateName(formatShareLabel(share)), cost: share.cost }))
  return remainingCost >= stock.cost / 200 && remainingCost > 0
    ? [...labeledShares, { label: 'Everything else', cost: remainingCost }]
    : labeledShares
}

export const formatSuggestions = ({ suggestions }: EstimateReport): string[] =>
  suggestions.map(
    ({ row, setting, effect, shareSaved }) =>
      `${setting} in ${row}: about ${formatCostChange(shareSaved)} again. ${effect}`,
  )

function formatSkippedLogs({ skipped, skippedCount }: EstimateReport): string[] {
  const unlistedCount = skippedCount - skipped.length
  return [
    ...skipped.map(({ file, reason }) => `${file}: ${reason}`),
    ...(unlistedCount > 0 ? [`And ${formatInteger(unlistedCount)} more.`] : []),
  ]
}

export function formatEstimateText(estimateReport: EstimateReport): string {
  const { unit, stock, requests, notes } = estimateReport
  const formatCostValue = createCostFormatter(unit, stock.cost)
  const rows = getCostShares(estimateReport).map((share) => [
    share.label,
    formatCostValue(share.cost),
    formatPercent(share.cost, stock.cost),
  ])
  return formatLines([
    formatHeadline(estimateReport),
    `${formatCoverage(estimateReport)}, in ${estimateReport.sessions}`,
    ...formatPluginNotes(estimateReport),
    ...(requests > 0 ? [formatContextNote(estimateReport)] : []),
    ...(rows.length > 0 ? ['', ...formatTable([['Where it went', getUnitName(unit), 'Share'], ...rows])] : []),
    ...formatList('What would save more', formatSuggestions(estimateReport)),
    ...formatList('Skipped', formatSkippedLogs(estimateReport)),
    ...formatList('Notes', requests > 0 ? notes : []),
  ])
}
