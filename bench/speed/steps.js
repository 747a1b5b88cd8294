// Times a model step, from one reply to the next request, late in a long conversation on the real harness without MCP.
import { createLeanEntry, createOffloadEntry } from '../../__test__/support/harness.js'
import { runSession, STEPS_PER_TURN } from '../../scripts/demo/session.js'
import { computeMean, computeMedian, printTable } from '../data.js'
import { formatRatio } from './timing.js'

const ROUND_COUNT = 3
/** Each range is long enough to contain a fold. */
const STEP_RANGES = [
  [10, 50],
  [260, 340],
]

const selectRequestFields = ({ role, waitedMs }) => ({ role, waitedMs })
const runs = { stock: [], ours: [] }
for (let round = 0; round < ROUND_COUNT; round++) {
  for (const [scenario, pluginEntries] of Object.entries({
    stock: [],
    ours: [createOffloadEntry(), createLeanEntry()],
  })) {
    const { requests } = await runSession(Math.ceil(STEP_RANGES.at(-1)[1] / STEPS_PER_TURN), pluginEntries, {
      keep: selectRequestFields,
    })
    runs[scenario].push(requests.map(({ waitedMs }) => waitedMs))
  }
}
printTable(
  ['A model step, with its tool', 'Stock, ms', 'With the plugin, ms', 'Beside stock'],
  STEP_RANGES.flatMap(([firstStep, lastStep]) =>
    Object.entries({ median: computeMedian, mean: computeMean }).map(([name, computeAverage]) => {
      const [baselineMs, pluginMs] = Object.values(runs).map((scenarioRuns) =>
        computeMedian(scenarioRuns.map((run) => computeAverage(run.slice(firstStep, lastStep)))),
      )
      return [
        `Steps ${firstStep} to ${lastStep}, ${name}`,
        baselineMs.toFixed(1),
        pluginMs.toFixed(1),
        formatRatio(pluginMs / baselineMs),
      ]
    }),
  ),
)
