// Measures whether a confident excerpt contains all the evidence, on every category of question that users ask.
// Usage: node bench/questions.js [--aside] [--each]   `--aside` selects the third that was held out from development.
import { parseArgs } from 'node:util'
import { extract } from '../index.js'
import { printTable } from './data.js'
import { FULL_TEXT, RESULTS } from './questions/questions.js'

const booleanOption = { type: 'boolean', default: false }
const { values } = parseArgs({ options: { aside: booleanOption, each: booleanOption } })

/** Returns the strings in `text` that `evidenceItem` matches. Throws if there are none: the question is invalid. */
function resolveEvidence(evidenceItem, text) {
  if (evidenceItem === FULL_TEXT) return [text]
  const strings =
    typeof evidenceItem === 'string'
      ? [evidenceItem].filter((string) => text.includes(string))
      : text.match(evidenceItem)
  if (!strings?.length) throw new Error(`${evidenceItem} is not in its result`)
  return strings
}

const cases = RESULTS.flatMap(({ questions, ...result }) =>
  questions.map(([category, task, ...evidenceItems]) => {
    return {
      aside: false,
      ...result,
      sort: category,
      task,
      evidence: evidenceItems.flatMap((evidenceItem) => resolveEvidence(evidenceItem, result.text)),
    }
  }),
)
const scoredCases = cases
  .filter(({ aside }) => aside === values.aside)
  .map((sample) => {
    const { text, confident } = extract(sample.text, { ...sample, id: '0123456789abcdef0123' })
    return { ...sample, confident, isHeld: sample.evidence.every((evidenceItem) => text.includes(evidenceItem)) }
  })

function buildRow(name, group) {
  const countMatching = (predicate) => group.filter(predicate).length
  const confident = countMatching(({ confident }) => confident)
  return [
    name,
    group.length,
    countMatching(({ isHeld: hasEvidence }) => hasEvidence),
    confident,
    countMatching((scoredCase) => scoredCase.confident && !scoredCase.isHeld),
  ]
}

const categories = [...new Set(scoredCases.map(({ sort: category }) => category))]
const filterByCategory = (expectedCategory) => scoredCases.filter(({ sort: category }) => category === expectedCategory)
printTable(
  ['Sort', 'Questions', 'All evidence shown', 'Confident', 'Confident without it'],
  [...categories.map((category) => buildRow(category, filterByCategory(category))), buildRow('all', scoredCases)],
)
if (values.each)
  printTable(
    ['Result', 'Task', 'Evidence', 'Confident'],
    scoredCases.map(({ name, task, isHeld: hasEvidence, confident }) => [
      name,
      JSON.stringify(task),
      hasEvidence ? 'shown' : 'missing',
      confident,
    ]),
  )
