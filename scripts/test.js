// Runs the Node tests. Those in `__test__/e2e` drive a real harness, and run once on each pinned version, or only on
// OFFLOAD_TEST_HOST if that is set: a pinned version, or the path of any `dsh`.
// Usage: node scripts/test.js [--slow]. `--slow` runs the `*.slow.js` files instead of the `*.test.js` files.
// Some of those need Chromium, on PATH or at `CHROMIUM`, and write screenshots to `OFFLOAD_SCREENSHOTS` if that is set.
import { spawnSync } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { fetchWheels, isWheelVersion } from './wheels.js'

const suffix = process.argv.includes('--slow') ? '.slow.js' : '.test.js'
const listTests = (directory) =>
  readdirSync(directory)
    .filter((name) => name.endsWith(suffix))
    .map((name) => join(directory, name))

const e2eTests = listTests(join('__test__', 'e2e'))
const allTests = [...listTests(join('__test__', 'unit')), ...listTests(join('__test__', 'integration')), ...e2eTests]
const selectedHost = process.env.OFFLOAD_TEST_HOST
const runs = selectedHost
  ? [[selectedHost, allTests]]
  : [
      ['0.1.0-rc.8', allTests],
      ['0.2.1-rc.2', e2eTests],
      ['0.1.5-rc.1', e2eTests.filter((file) => file.includes('smoke'))],
    ]
const areWheelsMissing = runs.some(([host]) => isWheelVersion(host)) && !fetchWheels()

let hasFailed = false
for (const [host, files] of runs.filter(([, files]) => files.length > 0)) {
  if (areWheelsMissing && isWheelVersion(host)) {
    console.error(`Skipped harness ${host}: fetching it needs Python with pip.`)
    hasFailed ||= Boolean(process.env.CI || selectedHost)
    continue
  }
  console.log(`\nOn harness ${host}`)
  // Most of a test's time is spent waiting for a harness, so two files at a time are faster even on two cores.
  const args = ['--test', '--test-reporter=spec', '--test-concurrency=2', ...files]
  const { status } = spawnSync(process.execPath, args, {
    stdio: 'inherit',
    env: { ...process.env, OFFLOAD_TEST_HOST: host },
  })
  hasFailed ||= status !== 0
}
process.exitCode = Number(hasFailed)
