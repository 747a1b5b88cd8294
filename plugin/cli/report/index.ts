// `report`: prints the plugin's savings and costs from the ledger.
import { native, toJson } from '../../../index.js'
import { formatCount } from '../../shared/format.js'
import { formatActivity, formatPriceSource } from '../../shared/metrics.js'
import { getSystemErrorMessage } from '../input.js'
import { type CommandOutput, formatCoverage, formatLines, formatList, formatTable, writePage } from '../output.js'
import { type PriceFlags, resolvePrices } from '../prices.js'
import type { ConfigOptions } from '../setup/profiles.js'
import { findStoreDirectory, loadPluginEntries } from '../setup/settings.js'
import { buildAdvice } from './advice.js'
import { buildTables, formatHeadline, type SavingsReport } from './format.js'
import { renderReportPage } from './page.js'

type ReportCommandOptions = ConfigOptions & PriceFlags & { since?: number; html?: string }

const ESTIMATE_NOTE =
  "Savings are estimates: the model is taken to act as it would have without the plugin, but for its recalls and lookups. Requests and workers are the provider's counts."
const EMPTY_LEDGER_NOTE =
  'The plugin writes a ledger while telemetry.enabled is true. The doctor subcommand checks the setup.'

export async function runCommand(options: ReportCommandOptions): Promise<CommandOutput> {
  const report = await buildReport(options)
  return {
    data: report,
    text: formatReportText(report),
    notes: await writePage(options.html, () => renderReportPage(report)),
  }
}

async function buildReport(options: ReportCommandOptions): Promise<SavingsReport> {
  const storeDirectory = await findStoreDirectory(options)
  const { prices, notes: priceNotes } = resolvePrices(await loadPluginEntries('dsh-tool-offload', options), options)
  const summary = await native()
    .readLedgerSummary(storeDirectory, new (native().ConfiguredPrices)(toJson(prices)), options.since ?? 0)
    .catch((error) => {
      throw new Error(`cannot read the ledger in ${storeDirectory}: ${getSystemErrorMessage(error)}`)
    })
  const { unit, total, days, unreadable } = summary
  const notes = [
    ...(days.length === 0 ? [EMPTY_LEDGER_NOTE] : [ESTIMATE_NOTE, formatPriceSource(unit), ...priceNotes]),
    total.signs.estimatedWorkers > 0 &&
      `The provider gave no usage for ${formatCount(total.signs.estimatedWorkers, 'worker call')}, so that is estimated too.`,
    unreadable > 0 && `Left out: ${formatCount(unreadable, 'unreadable line')} of the ledger.`,
  ].filter((note) => note !== false)
  const overview = { currency: unit.currency, requests: total.counts.requests, billed: total.billed }
  return {
    store: storeDirectory,
    since: options.since ?? null,
    ...overview,
    ...summary,
    advice: buildAdvice(summary),
    notes,
  }
}

function formatReportText(report: SavingsReport): string {
  return formatLines([
    formatHeadline(report),
    `${formatCoverage(report)}, in ${report.store}`,
    `${formatActivity(report.total)}.`,
    ...formatList('What to change', report.advice),
    ...buildTables(report).flatMap(({ title, rows }) => ['', title, ...formatTable(rows)]),
    ...formatList('Notes', report.notes),
  ])
}
