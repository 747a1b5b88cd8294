// Times every user-facing code path, each against a baseline from the same run.
// Usage: npm run bench -- [DATA_DIRECTORY]   The schema path needs the data; HEADROOM_PYTHON adds Headroom's column.
import { execFileSync } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { NODE } from '../__test__/support/harness.js'

const [dataDirectory] = process.argv.slice(2)
for (const benchmarkName of [
  'core',
  'large',
  'hooks',
  'conversation',
  'steps',
  'cli',
  'estimate',
  'web',
  ...(dataDirectory ? ['schemas'] : []),
]) {
  // Use the same Node executable as the harness.
  const scriptPath = fileURLToPath(new URL(`speed/${benchmarkName}.js`, import.meta.url))
  execFileSync(NODE, ['--expose-gc', scriptPath, ...process.argv.slice(2)], { stdio: 'inherit' })
}
if (!dataDirectory) console.log('Give the data folder to time the schema path too.')
