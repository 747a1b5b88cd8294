// HTML components for the pages of `report` and `estimate`.
//
// Pages are intended for sharing, so they contain no scripts, no external resources and no local file paths.
import { buildContextChart, sampleContexts } from '../../shared/charts.js'
import { CONTEXT_CHART_LABELS } from '../../shared/metrics.js'
import { html, Markup, renderShape } from './markup.js'
import { PAGE_STYLESHEET } from './style.js'

/** The CSS class for a saving, a loss or a billed cost. */
export type ColorVariant = 'gain' | 'loss' | 'plain'

export const getColorVariant = (savedCost: number): ColorVariant => (savedCost < 0 ? 'loss' : 'gain')

export interface ChartBar {
  name: string
  value: string
  /** Text that is rendered after `value` in a smaller font. */
  annotation?: string
  /** The color and size of each segment. All bars of a list use the same scale. */
  segments: [ColorVariant, number][]
}

/** Renders `rows` as bars. The name and value are above each bar, so that no viewport width can hide the value. */
export function renderBars(rows: ChartBar[]): Markup {
  const maxTotalSize = Math.max(
    ...rows.map(({ segments }) => segments.reduce((sum, [, size]) => sum + Math.abs(size), 0)),
  )
  const renderSegment = ([colorVariant, size]: ChartBar['segments'][number]) =>
    size === 0
      ? ''
      : html`<i class="${colorVariant}" style="width: ${((100 * Math.abs(size)) / maxTotalSize).toFixed(1)}%"></i>`
  const renderBarRow = ({ name, value, annotation, segments }: ChartBar) =>
    html`<li><div><span>${name}</span> <b>${value}${annotation ? html` <small>${annotation}</small>` : ''}</b></div><span class="bar">${segments.map(renderSegment)}</span></li>\n`
  return rows.length > 0 ? html`<ul class="bars">${rows.map(renderBarRow)}</ul>` : html``
}

export const renderList = (items: string[]): Markup =>
  items.length > 0 ? html`<ul>${items.map((item) => html`<li>${item}</li>`)}</ul>` : html``

/** Renders a section, or empty markup if `body` is empty. With `isWide`, the section spans the full row. */
export const renderSection = (title: string, description: string, body: Markup, { isWide = false } = {}): Markup =>
  body.source === ''
    ? body
    : html`<section class="${isWide ? 'wide' : ''}"><h2>${title}</h2><p>${description}</p>${body}</section>\n`

/** Renders a chart of `contextSizes`, the size of each request with and without the plugin. */
export function renderContextSection(title: string, contextSizes: number[][]): Markup {
  const chart =
    contextSizes.length > 1
      ? renderShape(buildContextChart(sampleContexts(contextSizes), CONTEXT_CHART_LABELS))
      : html``
  return renderSection(title, `${CONTEXT_CHART_LABELS.label}.`, chart, { isWide: true })
}

export interface PageContent {
  /** The subcommand that generated the page. */
  command: string
  /** The coverage of the data, shown above the headline. */
  scope: string
  headline: string
  colorVariant: ColorVariant
  /** The paragraph below the headline. */
  description: string
  /** The cost without and with the plugin. */
  bills?: ChartBar[]
  annotation?: string
  sections: Markup[]
  notes: string[]
}

export const renderPage = ({
  command,
  scope,
  headline,
  colorVariant,
  description,
  bills = [],
  annotation = '',
  sections,
  notes,
}: PageContent): string =>
  html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${headline} · dsh-tool-offload ${command}</title>
<style>${new Markup(PAGE_STYLESHEET)}</style>
<main>
<header><p>dsh-tool-offload ${command} · ${scope}</p><h1 class="${colorVariant}">${headline}</h1><p>${description}</p>${renderBars(bills)}<p>${annotation}</p></header>
${sections}</main>
<footer>${renderList(notes)}</footer>
</html>
`.source
