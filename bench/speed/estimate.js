// Times `estimate` on copies of a real harness log, against a Node program that only decompresses and parses them.
import { execFileSync, spawnSync } from 'node:child_process'
import { cpSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { HOST, ROOT } from '../../__test__/support/harness.js'
import { runSession } from '../../scripts/demo/session.js'
import { printTable } from '../data.js'
import { formatRatio, measureInterleaved } from './timing.js'

const COPY_COUNTS = [20, 200]
/** A module that prints the peak memory of the process, in kilobytes, on exit. */
const PEAK_MEMORY_HOOK = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))'

const { sandbox } = await runSession(15, [], { keep: ({ role }) => ({ role }) })
const env = { ...sandbox.getEnvironment(), NODE_COMPILE_CACHE: '' }
const rows = COPY_COUNTS.map((copyCount) => {
  const logDirectory = join(sandbox.root, `logs-${copyCount}`)
  const [project] = readdirSync(join(sandbox.home, 'sessions'))
  for (let copyIndex = 0; copyIndex < copyCount; copyIndex++) {
    cpSync(join(sandbox.home, 'sessions', project), join(logDirectory, `project-${copyIndex}`), { recursive: true })
  }
  const command = [
    '--import',
    PEAK_MEMORY_HOOK,
    join(ROOT, 'dist', 'cli', 'index.js'),
    'estimate',
    '--json',
    '--sessions',
    logDirectory,
  ]
  let processResult
  const [estimateMs, baselineMs] = measureInterleaved([
    () => {
      processResult = spawnSync(process.execPath, command, { env })
    },
    () => execFileSync(process.execPath, [join(ROOT, 'bench', 'speed', 'plain-reader.js'), logDirectory]),
  ])
  const megabytes = JSON.parse(processResult.stdout).textBytes / 1e6
  const metrics = [megabytes, estimateMs, (1000 * megabytes) / estimateMs, processResult.stderr / 1000].map(Math.round)
  return [copyCount, ...metrics, formatRatio(baselineMs / estimateMs)]
})
printTable([`estimate, logs of ${HOST}`, 'MB of text', 'ms', 'MB/s', 'Peak MB', 'Speed beside the Node reader'], rows)
