// The stylesheet of the HTML pages: one column down to mobile widths, or two columns if the viewport is wide enough.
import { CHART_STYLE } from '../../shared/charts.js'

export const PAGE_STYLESHEET = `
:root {
  color-scheme: light dark;
  --page: #f4f6f9; --card: #fff; --ink: #171b22; --faint: #5c6673; --rule: #e1e5eb;
  --gain: #2f66d8; --loss: #b9500c; --plain: #a3adba;
  --chart-text: var(--faint); --chart-rule: var(--rule); --chart-gain: var(--gain); --chart-loss: var(--loss);
}
@media (prefers-color-scheme: dark) {
  :root { --page: #101318; --card: #191d24; --ink: #e9edf2; --faint: #9aa5b3; --rule: #2d343e; --gain: #6ba1ff; --loss: #f0a060; --plain: #5d6877 }
}
* { box-sizing: border-box; margin: 0 }
body { max-width: 960px; margin: 0 auto; padding: clamp(12px, 4vw, 40px); background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
main { display: flex; flex-wrap: wrap; gap: 14px }
header, section { flex: 1 1 380px; min-width: 0; padding: clamp(16px, 3vw, 24px); border: 1px solid var(--rule); border-radius: 14px; background: var(--card); break-inside: avoid }
header, section.wide { flex-basis: 100% }
h1 { margin: 6px 0 2px; color: var(--gain); font-size: clamp(28px, 7vw, 46px); line-height: 1.15; letter-spacing: -.02em }
h1.loss { color: var(--loss) }
h1.plain { color: inherit }
h1 + p { color: var(--ink); font-size: 18px }
h2 { font-size: 16px }
h2 + p { margin-bottom: 8px }
p, small, footer { color: var(--faint); font-size: 13px }
ul { padding: 0 0 0 18px }
li, header .bars + p { margin-top: 10px }
footer { padding: 20px 4px 0 }
footer li { margin-top: 4px }
.bars { padding: 0; list-style: none }
header .bars { margin-top: 18px }
.bars div { display: flex; justify-content: space-between; gap: 16px; font-size: 14px }
.bars b { flex: none; font-weight: 600; font-variant-numeric: tabular-nums; text-align: right }
.bars b small { font-weight: normal }
.bar { display: flex; height: 8px; margin-top: 3px }
header .bar { height: 14px }
.bar i { min-width: 2px; border-radius: 3px; background: var(--plain) }
.bar i + i { margin-left: 2px }
.bar .gain { background: var(--gain) }
.bar .loss { background: var(--loss) }
@media print { :root { --page: #fff } * { print-color-adjust: exact } }
${CHART_STYLE}`
