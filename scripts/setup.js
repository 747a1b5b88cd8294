// Installs dependencies and builds the package for the demo, the tests and the benchmarks. Uses only Node built-ins.
import { execSync } from 'node:child_process'
import { statSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const rootDirectory = fileURLToPath(new URL('..', import.meta.url))
const getModifiedTime = (...pathSegments) => statSync(join(...pathSegments), { throwIfNoEntry: false })?.mtimeMs ?? 0
// Redirects the output to stderr, so that stdout contains only the output of the next script.
const runCommand = (command, cwd) => execSync(command, { cwd, stdio: ['ignore', 2, 2] })

for (const directory of [rootDirectory, join(rootDirectory, '__test__', 'host')]) {
  if (
    getModifiedTime(directory, 'node_modules', '.package-lock.json') < getModifiedTime(directory, 'package-lock.json')
  ) {
    runCommand('npm ci --ignore-scripts --loglevel=error', directory)
  }
}
runCommand('npm run --silent build', rootDirectory)
