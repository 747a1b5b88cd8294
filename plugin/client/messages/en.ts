// The web app's English message catalog. It formats metrics with the same functions as `/offload` and the report.
import type { CostUnit, UsageSummary } from '../../../binding.cjs'
import type { EntryId } from '../../shared/entry-ids.js'
import { formatCompact, formatCount, formatInteger } from '../../shared/format.js'
import {
  CONTEXT_CHART_LABELS,
  COST_ITEM_LABELS,
  formatActivity,
  formatCostChange,
  formatCostWithUnit,
  formatPeriodLabel,
  formatPriceSource,
  formatSavingSummary,
  getUnitName,
  listSkipReasons,
} from '../../shared/metrics.js'
import type { PluginProblem, SettingsLock, WebOmission } from '../../shared/protocol.js'

export const formatTime = (timestamp: number, locale: string): string =>
  new Date(timestamp).toLocaleTimeString(locale, { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' })

const formatStepRange = ([first, last]: number[]): string =>
  first === last ? `Step ${first}` : `Steps ${first}–${last}`

const formatOmissionSize = ({ kind, shownTokens, wholeTokens }: WebOmission): string =>
  `${formatInteger(shownTokens)}${kind === 'fold' ? '' : ` of ${formatInteger(wholeTokens)}`} tokens`

function formatProblem(problem: PluginProblem): string {
  if (problem.kind === 'core') return `Tool Offload is not running: ${problem.cause}`
  if (problem.kind === 'pause')
    return `The worker ${problem.model} is paused until ${formatTime(problem.until, 'en')}: ${problem.cause}`
  const consequence = problem.row === 'lean-mode' ? 'Tool schemas are not shortened' : 'Results are not shrunk'
  return `${consequence}. In the config of ${problem.row}, ${problem.cause}`
}

function formatLockReason(lock: SettingsLock, entryId: EntryId, file: string): string {
  if (lock.kind === 'wrong') return `The config of ${entryId} is wrong: ${lock.cause}. Correct it in ${file}.`
  if (lock.kind === 'unreadable') return `These cannot be changed until the file is corrected: ${lock.cause}`
  if (lock.kind === 'absent') return `The row ${entryId} is not loaded.`
  return `These cannot be changed here, because the harness runs ${entryId} with another config than that in ${file}. A file given with --patch does that.`
}

export const EN_MESSAGES = {
  locale: 'en',
  name: 'Tool Offload',
  close: 'Close',
  loading: 'Loading…',
  unavailable: (errorMessage: string) => `This cannot be shown: ${errorMessage}`,
  sentences: (sentences: (string | false)[]) => sentences.filter(Boolean).join(' '),
  amount: formatCostWithUnit,
  verdict: formatSavingSummary,
  priceNote: formatPriceSource,
  deeds: (total: UsageSummary) => `${formatActivity(total)}.`,
  reasons: (total: UsageSummary) => listSkipReasons(total),
  items: COST_ITEM_LABELS,
  contextChart: CONTEXT_CHART_LABELS,
  problem: formatProblem,
  steps: formatStepRange,
  size: formatOmissionSize,
  mark(omission: WebOmission): string {
    if (omission.kind === 'fold')
      return `${formatStepRange(omission.steps)} folded: the model sees a record of ${formatOmissionSize(omission)}`
    return `The model saw ${omission.kind === 'repeat' ? 'only what was new' : 'an excerpt'}: ${formatOmissionSize(omission)}`
  },
  line: {
    off: 'Shrinking is off here',
    unavailable: 'Shrinking is off',
    nothingYet: 'Nothing saved yet',
    saving: (unit: CostUnit, { net, billed, shareSaved }: UsageSummary) =>
      `${billed.cost > 0 ? `${formatCostChange(shareSaved)}, ` : ''}${formatCostWithUnit(unit, Math.abs(net.cost))} ${net.cost < 0 ? 'lost' : 'saved'}`,
    context({ contextTokens, stockContextTokens }: UsageSummary): string {
      const pluginTokens = formatCompact(contextTokens)
      const baselineTokens = formatCompact(stockContextTokens)
      return `Context ${pluginTokens}${pluginTokens === baselineTokens ? '' : ` instead of ${baselineTokens}`}`
    },
  },
  details: {
    settings: 'Settings',
    nothingYet: 'Nothing has been sent yet.',
    without: (unit: CostUnit) => `Without the plugin, in ${getUnitName(unit)}`,
    paid: (unit: CostUnit) => `With it, in ${getUnitName(unit)}`,
    context: ({ contextTokens, stockContextTokens }: UsageSummary) =>
      `The context has ${formatInteger(contextTokens)} tokens, and would have ${formatInteger(stockContextTokens)}.`,
    tools: (after: number, before: number) =>
      `Tools take ${formatInteger(after)} tokens a request, and would take ${formatInteger(before)}.`,
    cuts: (count: number) => `What the model saw only in part (${formatInteger(count)})`,
    leftWhole: 'Why results were left whole',
    notices: (count: number) => `Notices (${formatInteger(count)})`,
    switch: 'Shrink and fold in this conversation',
    switchHint: {
      on: 'Switching off leaves new results whole.',
      off: 'What was left out before can still be recalled.',
      unavailable: 'It is off in every conversation.',
      subagent: 'A subagent follows the conversation that started it.',
    },
    notSwitched: (errorMessage: string) => `It was not switched: ${errorMessage}`,
  },
  seen: {
    title: 'What the model saw',
    explain(omission: WebOmission): string {
      if (omission.kind === 'fold')
        return `From here on the model has this text of ${formatOmissionSize(omission)} in place of those steps. It can recall any of them whole.`
      const gapDescription =
        omission.kind === 'repeat' ? 'lines that it could still see elsewhere' : 'what was left out'
      return `The model got exactly this text: ${formatOmissionSize(omission)}. Each marked gap stands for ${gapDescription}, and can be recalled.`
    },
  },
  row: {
    running: 'Running',
    failed: 'Failed',
    stopped: 'Stopped',
    notRun: 'Did not run',
    input: 'IN',
    output: 'OUT',
    inspect: 'Inspect',
    lookup: 'Find tools',
    found: (names: string[]) => (names.length > 0 ? `found ${names.join(', ')}` : 'found none'),
    recall: 'Recall',
    lines: (ranges: string) => (ranges.startsWith('@') ? `bytes ${ranges.slice(1)}` : `lines ${ranges}`),
    steps: (ranges: string) => `${/^\d+$/.test(ranges) ? 'step' : 'steps'} ${ranges}`,
    whole: 'all of it',
  },
  history: {
    title: 'Savings so far',
    empty: 'Nothing is recorded yet.',
    noLedger: 'No ledger is kept, so there are no totals.',
    chart: formatPeriodLabel,
    scope: (conversations: number, { counts }: UsageSummary) =>
      `${formatCount(conversations, 'conversation')} and ${formatCount(counts.requests, 'request')}.`,
  },
  form: {
    results: 'Tool results',
    enabled: { label: 'Shrink results', hint: 'Large results become verbatim excerpts. The model can fetch the rest.' },
    repeats: { label: 'Leave out repeats', hint: 'Lines that the model can still see are not sent again.' },
    fold: { label: 'Fold old steps', hint: 'In a long conversation, old steps become a short record.' },
    worker: {
      label: 'Worker model',
      hint: 'A cheaper model that picks the lines when the plugin is unsure.',
      automatic: 'Automatic',
      none: 'No worker',
      unlisted: (name: string) => `${name} (not in the app's list)`,
    },
    servers: {
      title: 'Excerpts of MCP results',
      hint: 'Switch on the servers whose large results may become excerpts.',
      none: 'No MCP server is connected.',
      partly: 'On for some of its tools.',
    },
    tools: 'Tool schemas',
    schemas: { label: 'Shorten schemas', hint: 'MCP tools are declared briefly, or looked up when they are needed.' },
    pin: {
      label: 'Pinned tools',
      hint: 'The model never has to look these up. A * stands for any text.',
      add: 'Pin',
      remove: (pattern: string) => `Unpin ${pattern}`,
    },
    prices: {
      title: 'Prices',
      hint: "Per million tokens. They decide what is worth shrinking, and give the savings in money. Leave them empty for DeepSeek's list prices.",
      lacksInput: 'The currency and the other prices count only once the input price is set.',
      currency: 'Currency',
      input: 'Input',
      cachedInput: 'Cached input',
      output: 'Output',
      workerInput: 'Worker input',
      workerOutput: 'Worker output',
    },
    lock: formatLockReason,
    keptIn: (files: string[]) => `Kept in ${files.join(' and ')}, beside your other keys.`,
    discard: 'Discard',
    save: 'Save',
    unsaved: 'Not saved yet.',
    saving: 'Saving…',
    live: 'Saved, and in use from the next step.',
    dormant: 'Saved, but the harness has not taken it up. Restart it, and check that no --patch file sets these rows.',
    failed: (errorMessage: string) => `Not saved: ${errorMessage}`,
  },
}

export type MessageCatalog = typeof EN_MESSAGES
