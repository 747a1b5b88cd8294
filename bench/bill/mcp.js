// Adds MCP tool calls to the recorded conversations, which contain almost none.
import { createHash } from 'node:crypto'
import { generateFiller } from './conversations.js'

const RESULT_BYTES = 1500

/** Returns a number from 0 to 1 that depends only on `seed`. */
const hashToUnitInterval = (seed) => createHash('sha256').update(seed).digest().readUInt32BE() / 2 ** 32

/**
 * Returns `conversations` with one more call in every `stepsPerCall`th step. Calls to `tools` follow a Zipf
 * distribution: the top-ranked tool is called twice as often as the second, three times as often as the third, etc.
 */
export function addMcpCalls(conversations, tools, stepsPerCall) {
  const rankedNames = tools
    .map(({ name }) => name)
    .sort((first, second) => hashToUnitInterval(first) - hashToUnitInterval(second))
  let totalWeight = 0
  const cumulativeWeights = rankedNames.map((_, rank) => {
    totalWeight += 1 / (rank + 1)
    return totalWeight
  })
  const buildCall = (seed) => {
    const tool =
      rankedNames[
        cumulativeWeights.findIndex((cumulativeWeight) => cumulativeWeight > totalWeight * hashToUnitInterval(seed))
      ]
    return { tool, arguments: { id: seed }, stockText: `${seed} ${generateFiller(RESULT_BYTES)}`, is_error: false }
  }
  return conversations.map(({ id, steps }) => ({
    id,
    steps: steps.map((step, index) =>
      index % stepsPerCall === 1 ? { ...step, calls: [...step.calls, buildCall(`${id}-${index}`)] } : step,
    ),
  }))
}
