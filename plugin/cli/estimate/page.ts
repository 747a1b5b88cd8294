// Renders the estimate as an HTML page.
import { formatCount, formatPercent } from '../../shared/format.js'
import { createCostFormatter, formatCostChange, formatCostWithUnit, getUnitName } from '../../shared/metrics.js'
import { formatCoverage } from '../output.js'
import {
  type ChartBar,
  getColorVariant,
  renderBars,
  renderContextSection,
  renderList,
  renderPage,
  renderSection,
} from '../page/index.js'
import {
  type EstimateReport,
  formatContextNote,
  formatHeadline,
  formatPluginNotes,
  formatSuggestions,
  getCostShares,
} from './format.js'

export function renderEstimatePage(estimateReport: EstimateReport): string {
  const { unit, stock, withPlugin, shareSaved, requests, skippedCount, contexts } = estimateReport
  // The paths of skipped logs are omitted, since they would disclose the user's project names.
  const skippedNotes =
    skippedCount > 0 ? [`Skipped: ${formatCount(skippedCount, 'log')}, which the command's output names.`] : []
  const commonFields = { command: 'estimate', scope: formatCoverage(estimateReport) }
  if (requests === 0)
    return renderPage({
      ...commonFields,
      headline: formatHeadline(estimateReport),
      colorVariant: 'plain',
      description: '',
      sections: [],
      notes: skippedNotes,
    })

  const savedCost = stock.cost - withPlugin.cost
  const formatCostValue = createCostFormatter(unit, stock.cost)
  const buildShareBar = (share: { label: string; cost: number }): ChartBar => ({
    name: share.label,
    value: formatCostValue(share.cost),
    annotation: formatPercent(share.cost, stock.cost),
    segments: [['plain', share.cost]],
  })
  return renderPage({
    ...commonFields,
    headline: `${formatCostWithUnit(unit, Math.abs(savedCost))} ${savedCost < 0 ? 'more' : 'less'} with the plugin`,
    colorVariant: getColorVariant(savedCost),
    description: [
      `In a replay of your logs, the bill is ${formatCostChange(shareSaved)}.`,
      ...formatPluginNotes(estimateReport),
    ].join(' '),
    bills: [
      {
        name: 'You paid',
        value: formatCostValue(stock.cost),
        annotation: getUnitName(unit),
        segments: [['plain', stock.cost]],
      },
      {
        name: 'With the plugin',
        value: formatCostValue(withPlugin.cost),
        annotation: getUnitName(unit),
        segments: [[getColorVariant(savedCost), withPlugin.cost]],
      },
    ],
    annotation: formatContextNote(estimateReport),
    sections: [
      renderSection(
        'Where it went',
        `In ${getUnitName(unit)}, with the cost of carrying each text in later requests.`,
        renderBars(getCostShares(estimateReport).map(buildShareBar)),
      ),
      renderSection(
        'What would save more',
        'Each was tried on a sample of the logs.',
        renderList(formatSuggestions(estimateReport)),
      ),
      renderContextSection(
        'The context of the longest conversation',
        contexts.map((sizes) => sizes.toReversed()),
      ),
    ],
    notes: [...estimateReport.notes, ...skippedNotes],
  })
}
