// Labels and summarizes costs and savings for `/offload`, the command line, its HTML pages and the web app.
import type { CostUnit, UsageSummary } from '../../binding.cjs'
import { formatCount, formatInteger, formatShare, isZero } from './format.js'

export const getUnitName = ({ currency }: CostUnit): string => currency ?? 'input tokens'

/**
 * Returns a function that formats costs. A currency gets enough decimals to show `maxCost` to three significant digits,
 * so that a small loss is not rounded to zero.
 */
export function createCostFormatter({ currency }: CostUnit, maxCost: number): (cost: number) => string {
  if (currency === null) return formatInteger
  const digitCount = Math.min(8, Math.max(2, 2 - Math.floor(Math.log10(Math.abs(maxCost) || 1))))
  const format = new Intl.NumberFormat('en', { minimumFractionDigits: digitCount, maximumFractionDigits: digitCount })
  return (cost) => (isZero(format.format(cost)) ? '0' : format.format(cost))
}

/** Formats `cost` with its `unit`, such as `0.0312 USD`. */
export const formatCostWithUnit = (unit: CostUnit, cost: number): string =>
  `${createCostFormatter(unit, cost)(cost)} ${getUnitName(unit)}`

/** Formats `shareSaved`, a fraction of the baseline cost, such as `23% cheaper`. */
export const formatCostChange = (shareSaved: number): string =>
  `${formatShare(shareSaved, 'under 1%')} ${shareSaved < 0 ? 'dearer' : 'cheaper'}`

/** Formats the net saving in `unit` as a sentence, such as `23% cheaper: an estimated 0.0312 USD saved`. */
export function formatSavingSummary(unit: CostUnit, { net, billed, shareSaved }: UsageSummary): string {
  const savingText = `an estimated ${formatCostWithUnit(unit, Math.abs(net.cost))} ${net.cost < 0 ? 'lost' : 'saved'}`
  const sentence = billed.cost > 0 ? `${formatCostChange(shareSaved)}: ${savingText}` : savingText
  return `${sentence[0]?.toUpperCase()}${sentence.slice(1)}`
}

/** Returns the baseline cost without the plugin (`stock`) and the actual cost including workers (`paid`). */
export function computeBills({ billed, workers, net }: UsageSummary): { stock: number; paid: number } {
  const paid = billed.cost + workers.cost
  return { stock: paid + net.cost, paid }
}

/** The labels of the components of the net saving. */
export const COST_ITEM_LABELS = {
  results: 'Shorter results',
  folds: 'Folded steps',
  schemas: 'Shorter schemas',
  workers: 'Workers',
  recalls: 'Recalls, with their requests',
  lookups: 'Lookups, with their requests',
  overhead: 'Declaring offload_recall',
}

export type CostItem = keyof typeof COST_ITEM_LABELS

const SAVING_ITEMS = ['results', 'folds', 'schemas']

/** Returns the nonzero cost items of `metrics`. `sign` is 1 for a saving and -1 for an expense. */
export const listCostItems = (metrics: UsageSummary): { item: CostItem; sign: number }[] =>
  (Object.keys(COST_ITEM_LABELS) as CostItem[])
    .filter((item) => metrics[item].cost !== 0)
    .map((item) => ({ item, sign: SAVING_ITEMS.includes(item) ? 1 : -1 }))

export const CONTEXT_CHART_LABELS = {
  label: 'The tokens in the context of each request',
  withPlugin: 'Context with the plugin',
  without: 'Without it',
  request: (number: number): string => `Request ${formatInteger(number)}`,
}

/** Returns the label of a savings chart whose columns span `dayCount` days each. */
export const formatPeriodLabel = (unit: CostUnit, dayCount: number): string =>
  `Net saving ${dayCount === 1 ? 'each day' : `every ${dayCount} days`}, in ${getUnitName(unit)}`

/** Returns a note that states the source of the prices. */
export function formatPriceSource({ currency, listDate }: CostUnit): string {
  if (listDate !== null) return `At DeepSeek's list prices of ${listDate}, for peak hours.`
  if (currency !== null) return 'At the prices of your config.'
  return 'The price of a model is not known, so costs are in uncached input tokens, with its cached input at 0.1 of that and its output at 5. For money, set prices.input, prices.cachedInput and prices.output.'
}

/** Returns whether `prices` lacks an input price but sets a value that takes effect only with one. */
export function lacksInputPrice(prices: Record<string, unknown>): boolean {
  const { input, currency, cachedInput, cacheWrite, output } = prices
  return input == null && ((currency ?? 'USD') !== 'USD' || (cachedInput ?? cacheWrite ?? output) != null)
}

export const REASON_LABELS: Record<string, string> = {
  'no-parent-agent': 'not called by an agent',
  'worker-session': 'called by a subagent',
  'tool-error': 'the call failed',
  recall: 'fetched by a recall or a lookup',
  'tool-denied': 'the tool is in routing.deny',
  'tool-not-allowed': 'the tool is not in routing.allow',
  'non-text-result': 'not only text',
  'payload-too-large': 'too large to read',
  'nesting-too-deep': 'nested too deeply',
  'below-threshold': 'small',
  'switched-off': 'switched off',
  'windowed-read': 'a part of a file was asked for',
  'repeated-call': 'the model asked again',
  'failed-edit': 'read after a failed edit or a refused write',
  'spill-file': 'read back from a saved file',
  'instruction-file': 'instructions',
  'no-recall-tool': 'the agent cannot recall',
  'rule-passthrough': 'by a routing rule',
  'no-task': 'no task to choose by',
  'needs-whole-text': 'the task needs all of it',
  'not-a-log': "a command's output that is no log",
  'not-confident': 'an excerpt might have missed the answer',
  'not-smaller': 'no excerpt was small enough',
  'would-not-pay': 'an excerpt would not have paid',
  'worker-paused': 'the worker was paused',
  'concurrency-limit': 'too many workers were busy',
  'worker-kept-all': 'the worker chose all of it',
  'worker-aborted': 'stopped by the user',
  'worker-failed': 'the worker failed',
  'worker-timeout': 'the worker took too long',
  'worker-unavailable': 'the worker could not be started',
  'empty-output': "the worker's answer was empty",
  'output-too-large': "the worker's answer was too long",
  'invalid-answer': 'the worker named no lines',
  'unknown-lines': 'the worker named lines that do not exist',
  'unfaithful-note': 'the worker misquoted the result',
  'insufficient-reduction': 'the worker chose nearly all of it',
  'pipeline-failed': 'the plugin failed',
}

/**
 * Returns the label from `labels` and the count of each reason for leaving a result unmodified, most frequent first.
 */
export const listSkipReasons = ({ reasons }: UsageSummary, labels = REASON_LABELS): [label: string, count: number][] =>
  Object.entries(reasons)
    .sort(([, first], [, second]) => second - first)
    .map(([reason, count]) => [Object.hasOwn(labels, reason) ? (labels[reason] as string) : reason, count])

/** Formats the nonzero `counts`, such as `3 results shrunk, 40 steps folded, 1 recall`. */
export function formatActivity({ counts }: UsageSummary): string {
  const activities: [number, string, string?][] = [
    [counts.shrunk, 'result', 'shrunk'],
    [counts.foldedSteps, 'step', 'folded'],
    [counts.recalls, 'recall'],
    [counts.lookups, 'tool lookup'],
    [counts.refusedWrites, 'write', 'refused'],
    [counts.failed, 'attempt', 'failed'],
  ]
  const phrases = activities
    .filter(([count]) => count > 0)
    .map(([count, noun, verb]) => [formatCount(count, noun), verb].join(' ').trim())
  return phrases.join(', ') || 'Nothing shrunk or folded'
}
