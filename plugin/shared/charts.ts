// The two charts that the web app and the HTML pages share, as SVG node trees that each of them renders separately.
//
// Positions are percentages and text has a fixed size, so a chart fits any width and stays readable without a script.

import { formatCompact } from './format.js'
import type { ContextSample } from './protocol.js'

export interface ChartNode {
  tag: string
  attributes: Record<string, string | number>
  children: (ChartNode | string)[]
}

/** The embedding page must define the four `--chart-` colours. */
export const CHART_STYLE = `
.offload-chart { margin: 0; padding: 10px 2px 22px 38px }
.offload-chart.fine { padding-left: 66px }
.offload-chart > svg { display: block; width: 100%; height: var(--chart-height, 160px); overflow: visible }
.offload-chart svg svg { overflow: visible }
.offload-chart text { fill: var(--chart-text); font-size: 11px; font-variant-numeric: tabular-nums }
.offload-chart .tick, .offload-chart .last { text-anchor: end }
.offload-chart .middle { text-anchor: middle }
.offload-chart line { stroke: var(--chart-rule) }
.offload-chart line.zero { stroke: var(--chart-text) }
.offload-chart .gain { fill: var(--chart-gain) }
.offload-chart .loss { fill: var(--chart-loss) }
.offload-chart .between { fill: var(--chart-gain); opacity: .12 }
.offload-chart polyline { fill: none; stroke: var(--chart-gain); stroke-width: 2; stroke-linejoin: round; vector-effect: non-scaling-stroke }
.offload-chart polyline.stock { stroke: var(--chart-text); stroke-width: 1.5; stroke-dasharray: 4 3 }
.offload-legend { display: flex; flex-wrap: wrap; gap: 2px 16px; margin: 0; color: var(--chart-text); font-size: 12px }
.offload-legend span::before { content: ""; display: inline-block; width: 16px; margin-right: 6px; vertical-align: middle; border-top: 2px solid var(--chart-gain) }
.offload-legend .stock::before { border-top: 2px dashed var(--chart-text) }
`

const MAX_SAMPLES = 400
const MIN_COLUMNS = 7
const MAX_COLUMNS = 60
const DAY_MS = 86_400_000

const createNode = (
  tag: string,
  attributes: ChartNode['attributes'],
  ...children: ChartNode['children']
): ChartNode => ({
  tag,
  attributes,
  children,
})

const roundToHundredths = (value: number): number => Math.round(100 * value) / 100

const formatCoordinate = (value: number): string => `${roundToHundredths(value)}%`

/** Returns round `ticks` that span zero and all `values`, and `y`, which maps a value to percent from the top. */
export function computeScale(values: number[]): { ticks: number[]; y(value: number): number } {
  const min = Math.min(0, ...values)
  const max = Math.max(0, ...values)
  const approximateStep = (max - min || 1) / 4
  const power = 10 ** Math.floor(Math.log10(approximateStep))
  const step = power * ([1, 2, 5].find((factor) => factor * power >= approximateStep) ?? 10)
  const firstTickIndex = Math.floor(min / step)
  const intervalCount = Math.max(1, Math.ceil(max / step) - firstTickIndex)
  const ticks = Array.from({ length: intervalCount + 1 }, (_, index) =>
    Number(((firstTickIndex + index) * step).toPrecision(12)),
  )
  return { ticks, y: (value) => 100 - (100 * (value / step - firstTickIndex)) / intervalCount }
}

/** Wraps `plot` in a figure with axes. `axisLabels` are the x-axis labels, each with its position in percent. */
function addAxes(
  label: string,
  scale: ReturnType<typeof computeScale>,
  axisLabels: [number, string][],
  ...plot: ChartNode[]
): ChartNode {
  const gridLines = scale.ticks.flatMap((tick) => {
    const y = formatCoordinate(scale.y(tick))
    return [
      createNode('line', { class: tick === 0 ? 'zero' : 'rule', x1: 0, x2: '100%', y1: y, y2: y }),
      createNode('text', { class: 'tick', x: -6, y, dy: 4 }, formatCompact(tick)),
    ]
  })
  function getAnchorClass(x: number): string {
    if (x <= 0) return 'first'
    return x >= 100 ? 'last' : 'middle'
  }
  const labels = axisLabels.map(([x, text]) =>
    createNode('text', { class: getAnchorClass(x), x: formatCoordinate(x), y: '100%', dy: 17 }, text),
  )
  const svg = createNode('svg', { role: 'img', 'aria-label': label }, ...gridLines, ...plot, ...labels)
  const hasLongTicks = scale.ticks.some((tick) => formatCompact(tick).length > 5)
  return createNode('figure', { class: hasLongTicks ? 'offload-chart fine' : 'offload-chart' }, svg)
}

/** The days from `first` to `last`, as UTC midnights, and their total saving. */
export interface Period {
  first: number
  last: number
  saved: number
}

/**
 * Groups `days` into periods of equal length, including idle periods. A period is one day, unless that would exceed
 * `MAX_COLUMNS`.
 */
export function groupIntoPeriods(days: { day: string; saved: number }[]): Period[] {
  const timedDays = days
    .map(({ day, saved }) => ({ time: Date.parse(day), saved }))
    .filter(({ time }) => !Number.isNaN(time))
  const start = timedDays[0]?.time ?? 0
  const end = timedDays.at(-1)?.time ?? 0
  const periodMs = Math.ceil((end - start + DAY_MS) / DAY_MS / MAX_COLUMNS) * DAY_MS
  const periodCount = Math.max(MIN_COLUMNS, Math.ceil((end - start + DAY_MS) / periodMs))
  return Array.from({ length: timedDays.length > 0 ? periodCount : 0 }, (_, index) => {
    const last = end - (periodCount - 1 - index) * periodMs
    const daysInPeriod = timedDays.filter(({ time }) => time <= last && time > last - periodMs)
    return { first: last - periodMs + DAY_MS, last, saved: daysInPeriod.reduce((sum, { saved }) => sum + saved, 0) }
  })
}

export const getPeriodDayCount = ([period]: Period[]): number =>
  period ? (period.last - period.first) / DAY_MS + 1 : 1

/** Builds a chart with a column per period: up for a saving, down for a loss. `formatCost` must include the unit. */
export function buildSavingsChart(
  periods: Period[],
  label: string,
  formatCost: (cost: number) => string,
  locale = 'en',
): ChartNode {
  const year = periods.length * getPeriodDayCount(periods) > 300 ? 'numeric' : undefined
  const dateFormat = new Intl.DateTimeFormat(locale, { year, month: 'short', day: 'numeric', timeZone: 'UTC' })
  const scale = computeScale(periods.map(({ saved }) => saved))
  const width = 100 / periods.length
  const columns = periods.flatMap(({ first, last, saved }, index) => {
    const box = {
      x: formatCoordinate((index + 0.15) * width),
      y: formatCoordinate(scale.y(Math.max(0, saved))),
      width: formatCoordinate(0.7 * width),
      height: formatCoordinate(Math.abs(scale.y(saved) - scale.y(0))),
    }
    const title = createNode('title', {}, `${dateFormat.formatRange(first, last)}: ${formatCost(saved)}`)
    return saved === 0 ? [] : createNode('rect', { class: saved < 0 ? 'loss' : 'gain', rx: 1.5, ...box }, title)
  })
  const middleIndex = Math.floor(periods.length / 2)
  // With narrow columns, a label centred under the first or last column would overflow the chart.
  const labelInset = periods.length > MIN_COLUMNS ? 0 : width / 2
  const axisLabels: [number, string][] = [
    [labelInset, dateFormat.format(periods[0]?.first)],
    [(middleIndex + 0.5) * width, dateFormat.format(periods[middleIndex]?.first)],
    [100 - labelInset, dateFormat.format(periods.at(-1)?.last)],
  ]
  return addAxes(label, scale, axisLabels, ...columns)
}

/** Returns at most `MAX_SAMPLES` evenly spaced samples of `contexts`, including the first and the last. */
export function sampleContexts(contexts: number[][]): ContextSample[] {
  const sampleCount = Math.min(contexts.length, MAX_SAMPLES)
  return Array.from({ length: sampleCount }, (_, sampleIndex) => {
    const index = Math.round((sampleIndex * (contexts.length - 1)) / Math.max(1, sampleCount - 1))
    const [tokens = 0, stockTokens = 0] = contexts[index] ?? []
    return [index + 1, tokens, stockTokens]
  })
}

export interface ContextChartLabels {
  label: string
  withPlugin: string
  without: string
  request(number: number): string
}

/** Builds a chart of request sizes with and without the plugin. Requires at least two `samples`. */
export function buildContextChart(samples: ContextSample[], labels: ContextChartLabels): ChartNode {
  const scale = computeScale(samples.flatMap(([, ...sizes]) => sizes))
  const lastRequestNumber = samples.at(-1)?.[0] ?? 2
  const computePoints = (seriesIndex: 1 | 2): string[] =>
    samples.map(
      (sample) =>
        `${roundToHundredths((100 * (sample[0] - 1)) / (lastRequestNumber - 1))},${roundToHundredths(scale.y(sample[seriesIndex]))}`,
    )
  const pluginPoints = computePoints(1)
  const baselinePoints = computePoints(2)
  const plot = createNode(
    'svg',
    { viewBox: '0 0 100 100', preserveAspectRatio: 'none', 'aria-hidden': 'true' },
    createNode('polygon', { class: 'between', points: [...pluginPoints, ...baselinePoints.toReversed()].join(' ') }),
    createNode('polyline', { class: 'stock', points: baselinePoints.join(' ') }),
    createNode('polyline', { points: pluginPoints.join(' ') }),
  )
  const axisLabels: [number, string][] = [
    [0, labels.request(1)],
    [100, labels.request(lastRequestNumber)],
  ]
  const legendItems = [
    createNode('span', {}, labels.withPlugin),
    createNode('span', { class: 'stock' }, labels.without),
  ]
  return createNode(
    'div',
    {},
    createNode('p', { class: 'offload-legend' }, ...legendItems),
    addAxes(labels.label, scale, axisLabels, plot),
  )
}
