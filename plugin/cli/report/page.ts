// Renders the report as an HTML page.
import type { UsageSummary } from '../../../binding.cjs'
import { buildSavingsChart, getPeriodDayCount, groupIntoPeriods } from '../../shared/charts.js'
import { formatInteger, isZero } from '../../shared/format.js'
import {
  COST_ITEM_LABELS,
  computeBills,
  createCostFormatter,
  formatActivity,
  formatCostChange,
  formatCostWithUnit,
  formatPeriodLabel,
  getUnitName,
  listCostItems,
  listSkipReasons,
} from '../../shared/metrics.js'
import { formatCoverage, truncateName } from '../output.js'
import {
  type ChartBar,
  getColorVariant,
  renderBars,
  renderContextSection,
  renderList,
  renderPage,
  renderSection,
} from '../page/index.js'
import { type Markup, renderShape } from '../page/markup.js'
import { formatConversationName, formatHeadline, type SavingsReport } from './format.js'

const MAX_TOOL_COUNT = 10

export function renderReportPage(report: SavingsReport): string {
  const { unit, total, days, notes } = report
  const commonFields = { command: 'report', scope: formatCoverage(report), notes }
  if (days.length === 0)
    return renderPage({
      ...commonFields,
      headline: formatHeadline(report),
      colorVariant: 'plain',
      description: '',
      sections: [],
    })
  const { stock: baselineCost, paid: billedCost } = computeBills(total)
  const savedCost = total.net.cost
  const formatCostValue = createCostFormatter(unit, baselineCost)
  const bills: ChartBar[] = [
    {
      name: 'Without the plugin',
      value: formatCostValue(baselineCost),
      annotation: getUnitName(unit),
      segments: [['plain', baselineCost]],
    },
    {
      name: 'With it',
      value: formatCostValue(billedCost),
      annotation: getUnitName(unit),
      segments: [[getColorVariant(savedCost), billedCost]],
    },
  ]
  const hasBill = total.billed.cost > 0
  return renderPage({
    ...commonFields,
    headline: `${formatCostWithUnit(unit, Math.abs(savedCost))} ${savedCost < 0 ? 'lost' : 'saved'}`,
    colorVariant: getColorVariant(savedCost),
    description: hasBill
      ? `By estimate, the bill was ${formatCostChange(total.shareSaved)} than without the plugin.`
      : 'An estimate.',
    bills: hasBill ? bills : [],
    annotation: `${formatActivity(total)}.`,
    sections: [
      renderSection('What to change', '', renderList(report.advice), { isWide: true }),
      renderTimelineSection(report),
      renderSavingsSection(
        'Where it came from',
        report,
        listCostItems(total).map(({ item, sign }) => [COST_ITEM_LABELS[item], sign * total[item].cost]),
      ),
      renderSavingsSection(
        'By tool',
        report,
        report.tools.slice(0, MAX_TOOL_COUNT).map(({ name, net }) => [truncateName(name), net.cost]),
      ),
      renderContextSection('The context of the costliest conversation', report.contexts),
      renderMostExpensiveSection(report),
      renderSection(
        'Why results were left whole',
        'The number of results.',
        renderBars(listSkipReasons(total).map(buildReasonBar)),
      ),
    ],
  })
}

function renderTimelineSection({ unit, days }: SavingsReport): Markup {
  const periods = groupIntoPeriods(days.map(({ name, net }) => ({ day: name, saved: net.cost })))
  const label = formatPeriodLabel(unit, getPeriodDayCount(periods))
  const chart = buildSavingsChart(periods, label, (cost) => formatCostWithUnit(unit, cost))
  return renderSection('Over time', `${label}.`, renderShape(chart), { isWide: true })
}

function renderSavingsSection(title: string, { unit }: SavingsReport, rows: [name: string, saved: number][]): Markup {
  const formatCostValue = createCostFormatter(unit, Math.max(0, ...rows.map(([, savedCost]) => Math.abs(savedCost))))
  const buildBar = ([name, savedCost]: (typeof rows)[number]): ChartBar => ({
    name,
    value: formatCostValue(Math.abs(savedCost)),
    annotation: savedCost < 0 ? 'spent' : 'saved',
    segments: [[getColorVariant(savedCost), savedCost]],
  })
  return renderSection(
    title,
    `In ${getUnitName(unit)}.`,
    renderBars(rows.map(buildBar).filter(({ value }) => !isZero(value))),
  )
}

function renderMostExpensiveSection({ unit, costliest }: SavingsReport): Markup {
  const formatCostValue = createCostFormatter(unit, costliest[0]?.billed.cost ?? 0)
  function buildBar(conversation: UsageSummary): ChartBar {
    const { paid: billedCost } = computeBills(conversation)
    const savedCost = conversation.net.cost
    return {
      name: formatConversationName(conversation),
      value: formatCostValue(billedCost),
      annotation: formatCostChange(conversation.shareSaved),
      segments: [
        ['plain', billedCost + Math.min(0, savedCost)],
        [getColorVariant(savedCost), savedCost],
      ],
    }
  }
  const rows = costliest.map(buildBar).filter(({ value }) => !isZero(value))
  const description = `What each cost, in ${getUnitName(unit)}. The coloured end is what the plugin saved or added.`
  return renderSection('The costliest conversations', description, renderBars(rows))
}

const buildReasonBar = ([reasonLabel, resultCount]: [string, number]): ChartBar => ({
  name: truncateName(reasonLabel.replace(/^./, (firstCharacter) => firstCharacter.toUpperCase())),
  value: formatInteger(resultCount),
  segments: [['plain', resultCount]],
})
