import { computeMedian } from '../data.js'

/** Returns the median milliseconds of each of `tasks`. They are interleaved, so that all run under the same load. */
export function measureInterleaved(tasks, totalMs = 400) {
  const samples = tasks.map(() => [])
  for (const deadline = performance.now() + totalMs; performance.now() < deadline || samples[0].length < 5;) {
    for (const [index, task] of tasks.entries()) {
      const start = performance.now()
      task()
      samples[index].push(performance.now() - start)
    }
  }
  return samples.map(computeMedian)
}

export const formatRatio = (ratio) => `${ratio.toFixed(ratio < 10 ? 2 : 0)}×`
