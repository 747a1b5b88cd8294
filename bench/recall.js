// Measures evidence recall by kind, against two baselines, and how well `confident` predicts it.
// Usage: node bench/recall.js DIRECTORY... [--url URL [--model NAME] [--cases N] [--max-bytes N]]
// The directories contain <kind>.jsonl.gz. With an OpenAI-compatible URL it also scores that model as a worker, on the
// first N cases of each kind. The API key is read from OFFLOAD_TEST_KEY.
import { parseArgs } from 'node:util'
import { extract } from '../index.js'
import { keepHeadAndTail, selectBm25Windows } from './baselines.js'
import { computeMean, computeRecall, printTable, readCases } from './data.js'
import { scoreWorker } from './real-worker.js'

const stringOption = { type: 'string' }
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { url: stringOption, model: stringOption, cases: stringOption, 'max-bytes': stringOption },
})

const KINDS = ['log', 'web', 'json', 'search', 'code', 'code-large']
const KEEP_RATIOS = [0.1, 0.2, 0.25, 0.35]
// The same length as a real id, so that the header has the same size as in the harness.
const id = '0123456789abcdef0123'

const extractSample = (sample, keepRatio) => extract(sample.text, { ...sample, keep: keepRatio, id })
const methods = {
  ours: (sample, keepRatio) => extractSample(sample, keepRatio).text,
  'head and tail': keepHeadAndTail,
  BM25: selectBm25Windows,
}
const cases = Object.fromEntries(KINDS.map((kind) => [kind, readCases(positionals, kind)]))
const kinds = KINDS.filter((kind) => cases[kind].length > 0)
const formatMetric = (value) => (Number.isNaN(value) ? '-' : value.toFixed(3))

function scoreMethod(method, sample, keepRatio) {
  const text = method(sample, keepRatio)
  if (Buffer.byteLength(text) > keepRatio * Buffer.byteLength(sample.text))
    throw new Error(`${sample.id} is over budget`)
  return computeRecall(sample, text)
}

console.log(`Recall, keeping ${KEEP_RATIOS.map((keepRatio) => `${keepRatio * 100}%`).join(' / ')} of the bytes\n`)
printTable(
  ['Kind', 'Cases', ...Object.keys(methods)],
  kinds.map((kind) => [
    kind,
    cases[kind].length,
    ...Object.values(methods).map((method) =>
      KEEP_RATIOS.map((keepRatio) =>
        formatMetric(computeMean(cases[kind].map((sample) => scoreMethod(method, sample, keepRatio)))),
      ).join(' / '),
    ),
  ]),
)

function buildConfidenceRow(name, samples) {
  const excerpts = samples.map((sample) => ({ sample, ...extractSample(sample, 0.25) }))
  const confidentExcerpts = excerpts.filter(({ confident }) => confident)
  const completeExcerpts = confidentExcerpts.filter(({ sample, text }) => computeRecall(sample, text) === 1)
  const formatConfidentRatio = (results) => formatMetric(computeMean(results.map(({ confident }) => Number(confident))))
  // The control: a question about another web page or another JSON document, which this text does not answer.
  const unrelatedCases = [...cases.web, ...cases.json]
  const mismatched = samples.map((sample, index) => {
    const others = unrelatedCases.filter(({ doc }) => doc !== sample.doc)
    return extractSample({ ...sample, task: others[(index * 7) % others.length].task }, 0.25)
  })
  return [
    name,
    formatConfidentRatio(excerpts),
    `${completeExcerpts.length} of ${confidentExcerpts.length}`,
    formatConfidentRatio(mismatched),
  ]
}

console.log('Confidence, keeping 25%\n')
printTable(
  ['Kind', 'Share confident', 'Confident, with all the evidence', 'Confident with an unrelated task'],
  [
    ...kinds.map((kind) => buildConfidenceRow(kind, cases[kind])),
    buildConfidenceRow('log, web and json', [...cases.log, ...cases.web, ...cases.json]),
  ],
)

if (values.url) {
  const maxBytes = values['max-bytes'] && Number(values['max-bytes'])
  const options = { url: values.url, model: values.model, key: process.env.OFFLOAD_TEST_KEY, maxBytes }
  const rows = []
  for (const kind of kinds) {
    const scores = []
    for (const sample of cases[kind].slice(0, Number(values.cases ?? 10)))
      scores.push(await scoreWorker(sample, options))
    const excerpts = scores.filter(({ verdict }) => verdict === 'excerpt')
    const metrics = ['recall', 'share'].map((name) => formatMetric(computeMean(excerpts.map((score) => score[name]))))
    rows.push([kind, scores.map(({ verdict }) => verdict).join(', '), ...metrics])
  }
  console.log('The worker\n')
  printTable(['Kind', 'Verdicts', 'Recall of its excerpts', 'Bytes kept'], rows)
}
