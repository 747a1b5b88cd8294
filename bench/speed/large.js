// Measures how time scales with size, and the peak memory, on a 10 MB result of each kind.
import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { extract } from '../../index.js'
import { printTable } from '../data.js'
import { formatRatio, measureInterleaved } from './timing.js'

const INPUT_BYTES = 10_000_000
const WORST_CASE_BYTES = 60 * 2 ** 20
/** Generators of the texts with the most lines, values or matches per byte. */
const WORST_CASE_INPUTS = {
  newlines: (bytes) => '\n'.repeat(bytes),
  'one-letter lines': (bytes) => 'x\n'.repeat(bytes / 2),
  'empty objects': (bytes) => `[${'{},'.repeat(bytes / 3)}{}]`,
  'one-letter cells': (bytes) => `${'x,'.repeat(31)}x\n`.repeat(bytes / 64),
  "the task's own words": (bytes) => `${'x y '.repeat(15)}x y\n`.repeat(bytes / 64),
}

function measurePeakMemoryRatio(text, options) {
  const scriptPath = fileURLToPath(import.meta.url)
  return Number(execFileSync(process.execPath, [scriptPath, '--peak', JSON.stringify(options)], { input: text }))
}

if (process.argv[2] === '--peak') {
  // Runs in a separate process, since the peak RSS never decreases.
  const options = JSON.parse(process.argv[3])
  const bytes = readFileSync(0)
  const text = bytes.toString()
  extract('warm up', options)
  const initialRss = process.memoryUsage.rss()
  extract(text, options)
  console.log((process.resourceUsage().maxRSS * 1024 - initialRss) / bytes.length)
} else {
  const { INPUTS } = await import('./inputs.js')
  const rows = Object.entries(INPUTS).map(([kind, buildInput]) => {
    const smallInput = buildInput(INPUT_BYTES / 10)
    const { text, ...options } = buildInput(INPUT_BYTES)
    const [smallMs, largeMs] = measureInterleaved([
      () => extract(smallInput.text, smallInput),
      () => extract(text, options),
    ])
    return [
      kind,
      largeMs.toFixed(0),
      formatRatio(largeMs / smallMs),
      formatRatio(measurePeakMemoryRatio(text, options)),
    ]
  })
  printTable(['extract on 10 MB', 'ms', 'Beside 1 MB', 'Peak memory beside the input'], rows)

  const options = { tool: 'bash', task: 'x y' }
  printTable(
    ['extract on 60 MiB', 'ms', 'Peak memory beside the input', 'Limit'],
    Object.entries(WORST_CASE_INPUTS).map(([name, buildInput]) => {
      const text = buildInput(WORST_CASE_BYTES)
      const start = performance.now()
      const { limit = 'none' } = extract(text, options)
      return [name, (performance.now() - start).toFixed(0), formatRatio(measurePeakMemoryRatio(text, options)), limit]
    }),
  )
}
