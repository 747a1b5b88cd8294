// `estimate`: reports the cost of the user's logged conversations, and their estimated cost with the plugin.
import { resolve } from 'node:path'
import type { SavingsEstimator } from '../../../binding.cjs'
import { native } from '../../../index.js'
import { getSessionsRoot } from '../../host/home.js'
import { formatPriceSource } from '../../shared/metrics.js'
import { getSystemErrorMessage } from '../input.js'
import { type CommandOutput, writePage } from '../output.js'
import { type PriceFlags, resolvePrices } from '../prices.js'
import type { ConfigOptions } from '../setup/profiles.js'
import { loadPluginEntries } from '../setup/settings.js'
import { type EstimateReport, formatEstimateText } from './format.js'
import { renderEstimatePage } from './page.js'
import { buildVariants, loadReplayConfig, serializeReplayConfig } from './replay-config.js'

type EstimateCommandOptions = ConfigOptions & PriceFlags & { sessions?: string; since?: number; html?: string }

const MAX_SUGGESTIONS = 2
/** A setting is suggested only if it saves at least this fraction of the cost. */
const MIN_SUGGESTED_SHARE = 0.01
const PROGRESS_BAR_WIDTH = 30

const ASSUMPTIONS = [
  'This is a replay of your logs, not a bill. The model is taken to say and call what it did.',
  'Where a later step uses a name or a line that the plugin would have left out, it is charged a request to fetch that. What the model only read in order to understand cannot be seen in a log, so the saving may be too high.',
  'No worker runs. Of a very long result, a log has only what the harness left of it.',
]

export async function runCommand(options: EstimateCommandOptions): Promise<CommandOutput> {
  const estimateReport = await computeEstimate(options)
  return {
    data: estimateReport,
    text: formatEstimateText(estimateReport),
    notes: await writePage(options.html, () => renderEstimatePage(estimateReport)),
  }
}

async function computeEstimate(options: EstimateCommandOptions): Promise<EstimateReport> {
  const sessionsDirectory = resolve(options.sessions ?? getSessionsRoot())
  const { prices, notes } = resolvePrices(await loadPluginEntries('dsh-tool-offload', options), options)
  const replayConfig = await loadReplayConfig(options, prices)
  const variants = buildVariants(replayConfig)
  const estimator = openEstimator(
    sessionsDirectory,
    () =>
      new (native().SavingsEstimator)(
        sessionsDirectory,
        options.since ?? 0,
        serializeReplayConfig(replayConfig),
        variants.map(({ setup: replayConfig }) => serializeReplayConfig(replayConfig)),
      ),
  )
  const { variants: variantSavings, ...metrics } = await runWithProgressBar(estimator)
  const suggestions = variants
    .map(({ change: { row, setting, effect } }, index) => ({
      row,
      setting,
      effect,
      shareSaved: variantSavings[index] ?? 0,
    }))
    .filter(({ shareSaved }) => shareSaved >= MIN_SUGGESTED_SHARE)
    .sort((first, second) => second.shareSaved - first.shareSaved)
  return {
    sessions: sessionsDirectory,
    since: options.since ?? null,
    currency: metrics.unit.currency,
    shareSaved: metrics.stock.cost > 0 ? 1 - metrics.withPlugin.cost / metrics.stock.cost : 0,
    ...metrics,
    suggestions: suggestions.slice(0, MAX_SUGGESTIONS),
    notes: [...ASSUMPTIONS, formatPriceSource(metrics.unit), ...notes],
  }
}

function openEstimator(sessionsDirectory: string, createEstimator: () => SavingsEstimator): SavingsEstimator {
  // Load the native binary outside the `try`, so that a load failure is not reported as a log error.
  native()
  try {
    return createEstimator()
  } catch (error) {
    throw new Error(
      `cannot read the session logs in ${sessionsDirectory}: ${getSystemErrorMessage(error)}. Give their folder with --sessions.`,
    )
  }
}

/** Runs `estimator`, with a progress bar if stderr is a TTY. A short run finishes before the first render. */
async function runWithProgressBar(estimator: SavingsEstimator): ReturnType<SavingsEstimator['runReplay']> {
  if (!process.stderr.isTTY) return estimator.runReplay()
  const timer = setInterval(() => {
    const [startedLogCount, totalLogCount] = estimator.getProgress()
    process.stderr.write(
      `\r[${'#'.repeat((PROGRESS_BAR_WIDTH * startedLogCount) / totalLogCount).padEnd(PROGRESS_BAR_WIDTH)}] ${startedLogCount} of ${totalLogCount} logs`,
    )
  }, 100)
  try {
    return await estimator.runReplay()
  } finally {
    clearInterval(timer)
    process.stderr.write('\r\x1b[2K')
  }
}
