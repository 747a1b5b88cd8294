// Times `extract` and `estimateTokens` from Node. Given a data directory, it also times the evaluation cases, whose
// tasks are long.
import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { estimateTokens, extract } from '../../index.js'
import { printTable, readCases } from '../data.js'
import { INPUTS } from './inputs.js'
import { formatRatio, measureInterleaved } from './timing.js'

const samples = Object.entries(INPUTS).flatMap(([kind, buildInput]) =>
  [30_000, 1_000_000].map((bytes) => ({ kind, ...buildInput(bytes) })),
)

/** Returns Headroom's total time for the samples in `group`, in milliseconds. */
function measureHeadroomMs(group) {
  if (!process.env.HEADROOM_PYTHON) return undefined
  const offlineEnvironment = {
    HEADROOM_BEACON: 'off',
    HEADROOM_TELEMETRY: 'off',
    HEADROOM_UPDATE_CHECK: 'off',
    HEADROOM_OFFLINE: '1',
  }
  // `-P` excludes the script's directory from `sys.path`, where the script would shadow the `headroom` package.
  const args = ['-P', fileURLToPath(new URL('headroom.py', import.meta.url))]
  return JSON.parse(
    execFileSync(process.env.HEADROOM_PYTHON, args, {
      input: JSON.stringify(group),
      env: { ...process.env, ...offlineEnvironment },
    }),
  ).reduce((sum, ms) => sum + ms)
}

printTable(
  ['extract', 'KB', 'ms', 'MB/s', 'Faster than counting words in JS', 'Faster than Headroom'],
  samples.map((sample) => {
    const [nativeMs, wordCountMs] = measureInterleaved([
      () => extract(sample.text, sample),
      () => sample.text.match(/\w+/g).length,
    ])
    const bytes = Buffer.byteLength(sample.text)
    const peerMs = measureHeadroomMs([sample])
    return [
      sample.kind,
      Math.round(bytes / 1000),
      nativeMs.toFixed(3),
      Math.round(bytes / nativeMs / 1000),
      formatRatio(wordCountMs / nativeMs),
      peerMs ? formatRatio(peerMs / nativeMs) : 'not run',
    ]
  }),
)

const directories = process.argv.slice(2).flatMap((directory) => [directory, join(directory, 'results')])
const groups = ['log', 'web', 'json', 'search', 'code', 'code-large'].map((kind) => [
  kind,
  readCases(directories, kind),
])
const nonEmptyGroups = groups.filter(([, group]) => group.length > 0)
if (nonEmptyGroups.length > 0)
  printTable(
    ['extract on the cases', 'MB/s', 'Faster than Headroom'],
    nonEmptyGroups.map(([kind, group]) => {
      // Take the median of each case separately, as for Headroom.
      const caseDurations = group.map((sample) => measureInterleaved([() => extract(sample.text, sample)], 10)[0])
      const nativeMs = caseDurations.reduce((sum, ms) => sum + ms)
      const bytes = Buffer.byteLength(group.map(({ text }) => text).join(''))
      const peerMs = measureHeadroomMs(group)
      return [kind, Math.round(bytes / nativeMs / 1000), peerMs ? formatRatio(peerMs / nativeMs) : 'not run']
    }),
  )

printTable(
  ['estimateTokens', 'KB', 'ms', 'Beside Buffer.from'],
  samples
    .filter(({ kind }) => kind === 'prose' || kind === 'Chinese')
    .map(({ kind, text }) => {
      const [nativeMs, copyMs] = measureInterleaved([() => estimateTokens(text), () => Buffer.from(text)])
      return [kind, Math.round(Buffer.byteLength(text) / 1000), nativeMs.toFixed(3), formatRatio(nativeMs / copyMs)]
    }),
)
