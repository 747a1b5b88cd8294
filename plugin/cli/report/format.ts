// Formats the report's messages for the terminal and the HTML page, and its tables for the terminal.
import type { LedgerSummary, PricedTokens, UsageSummary } from '../../../binding.cjs'
import { formatInteger, isZero } from '../../shared/format.js'
import {
  COST_ITEM_LABELS,
  computeBills,
  createCostFormatter,
  formatSavingSummary,
  getUnitName,
  listCostItems,
  listSkipReasons,
} from '../../shared/metrics.js'
import { truncateName } from '../output.js'

export interface SavingsReport extends LedgerSummary {
  store: string
  /** A Unix timestamp in milliseconds, or null for the entire ledger. */
  since: number | null
  /** Null when costs are in uncached input tokens. */
  currency: string | null
  requests: number
  billed: PricedTokens
  advice: string[]
  notes: string[]
}

export interface ReportTable {
  title: string
  /** The first row is the header. */
  rows: string[][]
}

export const formatHeadline = ({ days, unit, total }: SavingsReport): string =>
  days.length === 0 ? 'Nothing is recorded.' : `${formatSavingSummary(unit, total)}.`

/** Formats `start` in local time and a prefix of the ID in `name`. The ledger stores no user text, hence no title. */
export function formatConversationName({ name, start }: UsageSummary): string {
  const startTime = new Date(start).toLocaleString('sv', { dateStyle: 'short', timeStyle: 'short' })
  return `${startTime} · ${name.replace(/^session-/, '').slice(0, 8)}`
}

export function buildTables(report: SavingsReport): ReportTable[] {
  const unit = getUnitName(report.unit)
  const { total } = report
  const formatCostValue = createCostFormatter(
    report.unit,
    Math.max(Math.abs(total.gross.cost), Math.abs(total.net.cost)),
  )
  const items: [string, PricedTokens, number][] = [
    ...listCostItems(total).map(({ item, sign }): [string, PricedTokens, number] => [
      COST_ITEM_LABELS[item],
      total[item],
      sign,
    ]),
    ['Net', total.net, 1],
  ]
  const buildItemRow = ([name, { tokens, cost: value }, sign]: (typeof items)[number]): string[] => {
    const tokenCounts = [
      tokens.input + tokens.cacheWrite + tokens.workerInput,
      tokens.cachedInput,
      tokens.output + tokens.workerOutput,
    ]
    return [name, ...tokenCounts.map((count) => formatInteger(sign * count)), formatCostValue(sign * value)]
  }
  const buildSavingsTable = (title: string, keyHeader: string, groups: UsageSummary[]): ReportTable => {
    const buildRow = ({ name, gross, net }: UsageSummary) => [
      truncateName(name),
      ...[gross.cost, net.cost - gross.cost, net.cost].map(formatCostValue),
    ]
    return { title: `${title}, in ${unit}`, rows: [[keyHeader, 'Saved', 'Spent', 'Net'], ...groups.map(buildRow)] }
  }
  const buildConversationRow = (metrics: UsageSummary): string[] => [
    formatConversationName(metrics),
    formatInteger(metrics.counts.requests),
    formatCostValue(computeBills(metrics).paid),
    formatCostValue(metrics.net.cost),
  ]
  const tables = [
    {
      title: 'Tokens saved and spent, over all requests',
      rows: [['', 'Uncached', 'Cached', 'Output', `In ${unit}`], ...items.map(buildItemRow)],
    },
    buildSavingsTable('By day', 'Day', report.days),
    buildSavingsTable('By tool', 'Tool', report.tools),
    {
      title: `The costliest conversations, in ${unit}`,
      rows: [['Conversation', 'Requests', 'Paid', 'Net'], ...report.costliest.map(buildConversationRow)],
    },
    {
      title: 'Why results were left whole',
      rows: [
        ['Reason', 'Results'],
        ...listSkipReasons(total).map(([reasonLabel, resultCount]) => [
          truncateName(reasonLabel),
          formatInteger(resultCount),
        ]),
      ],
    },
  ]
  const isVisibleRow = ([, ...cells]: string[], index: number): boolean => index === 0 || !cells.every(isZero)
  return tables
    .map(({ title, rows }) => ({ title, rows: rows.filter(isVisibleRow) }))
    .filter(({ rows }) => rows.length > 1)
}
