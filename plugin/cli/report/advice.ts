// Derives config advice from the ledger metrics. Each rule is one function.
import type { LedgerSummary } from '../../../binding.cjs'
import { formatCount, formatInteger, formatPercent } from '../../shared/format.js'

/** A rule applies only above this fraction. A smaller one does not justify a config change. */
const MIN_ADVICE_SHARE = 0.15

type AdviceRule = (summary: LedgerSummary) => string[]

const checkUnroutedResults: AdviceRule = ({ tools, total }) =>
  tools
    .filter(({ signs }) => signs.unroutedBytes > MIN_ADVICE_SHARE * total.signs.resultBytes)
    .map(({ name, signs, reasons }) => {
      const suggestion =
        'tool-denied' in reasons
          ? 'Take it out of routing.deny, and list it in routing.allow'
          : 'Add it to routing.allow'
      return `Large ${name} results were ${formatPercent(signs.unroutedBytes, total.signs.resultBytes)} of your result bytes and are not routed. ${suggestion}.`
    })

const checkFullRecalls: AdviceRule = ({ tools }) =>
  tools
    .filter(({ counts, signs }) => counts.shrunk > 0 && signs.wholeRecalls > counts.shrunk / 2)
    .map(
      ({ name, counts, signs }) =>
        `Most ${name} excerpts were recalled whole (${formatCount(signs.wholeRecalls, 'time')} for ${formatCount(counts.shrunk, 'excerpt')}). Raise keep, or pass ${name} with a routing rule.`,
    )

const checkWorkerCost: AdviceRule = ({ tools }) =>
  tools
    .filter(({ net, workers }) => net.cost < 0 && workers.cost > 0)
    .map(({ name, signs }) =>
      signs.workersOnOwnModel > 0
        ? `Workers for ${name} ran on your own model and have not paid back. Name a cheap workers.default.model, or set strategy: auto.`
        : `Workers for ${name} have not paid back. Raise routing.thresholds, or set strategy: extract.`,
    )

const checkFailureRate: AdviceRule = ({ total: { counts } }) =>
  counts.failed > MIN_ADVICE_SHARE * (counts.failed + counts.shrunk)
    ? [
        `${formatInteger(counts.failed)} of ${formatCount(counts.failed + counts.shrunk, 'attempt')} failed. See the reasons, then check the worker's provider, model and timeoutMs.`,
      ]
    : []

const checkLookupCost: AdviceRule = ({ total: { lookups, schemas } }) =>
  lookups.cost > Math.max(0, schemas.cost / 2)
    ? [
        'Tool lookups took back over half of what shorter schemas saved. In lean-mode, pin the tools you use most, or raise budgetTokens.',
      ]
    : []

const ADVICE_RULES = [checkWorkerCost, checkFullRecalls, checkFailureRate, checkLookupCost, checkUnroutedResults]

export const buildAdvice: AdviceRule = (summary) => ADVICE_RULES.flatMap((rule) => rule(summary))
