// `doctor` and `lean` on a home directory that a real harness has used.
import assert from 'node:assert/strict'
import { execSync } from 'node:child_process'
import { mkdirSync, rmSync, symlinkSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { test } from 'node:test'
import { estimateTokens } from '../../index.js'
import { assertRefused, runCli, runCliJson, writeProfile } from '../support/cli.js'
import {
  CODE_MODE,
  createLeanEntry,
  createMcpEntry,
  createOffloadEntry,
  DSH,
  HOST,
  IS_WHEEL,
  Sandbox,
} from '../support/harness.js'
import { InstallSandbox, MANIFEST, packCheckout } from '../support/install.js'
import { getToolNames } from '../support/lean.js'

/** Returns the environment of `sandbox` with the harness under test on PATH as `dsh`. */
function createEnvironmentWithDsh(sandbox) {
  const env = sandbox.getEnvironment()
  const binDirectory = join(sandbox.root, 'bin')
  mkdirSync(binDirectory)
  symlinkSync(DSH.at(-1), join(binDirectory, 'dsh'))
  return { ...env, PATH: `${binDirectory}${delimiter}${env.PATH}` }
}

test('doctor reports the harness version and prints an install command that runs unmodified', async () => {
  const installSandbox = new InstallSandbox()
  const env = createEnvironmentWithDsh(installSandbox)
  installSandbox.appDirectory = join(installSandbox.root, "a user's folder")
  mkdirSync(installSandbox.appDirectory)
  await installSandbox.npmInstall(
    '--prefix',
    '.',
    '--ignore-scripts',
    (await packCheckout(installSandbox.root)).tarball,
  )
  const bin = join(installSandbox.appDirectory, 'node_modules', MANIFEST.name, MANIFEST.bin['dsh-tool-offload'])
  const runDoctor = () => runCliJson(installSandbox, ['doctor'], { env, bin })

  const { findings } = runDoctor()
  const { status, message } = findings.find(({ check }) => check === 'harness')
  assert.equal(status, 'ok')
  assert.ok(message.startsWith(`dsh ${HOST} (${IS_WHEEL ? 'from PyPI' : 'at'}`), message)
  execSync(findings.find(({ check }) => check === 'profile').fix, { env, cwd: installSandbox.project, stdio: 'pipe' })
  assert.equal(runDoctor().ok, true)

  // The profile has a separate copy of the package, which includes the command.
  rmSync(installSandbox.appDirectory, { recursive: true })
  const doctorOutput = execSync('dsh plugin --profile web exec dsh-tool-offload doctor', { env, encoding: 'utf8' })
  assert.match(doctorOutput, /^ok +profile +web has the plugin/m)
})

test('lean reads the tools from the newest log that has unmodified schemas', async () => {
  const sandbox = new Sandbox()
  const [memory, everything] = [createMcpEntry('memory'), createMcpEntry('everything')]
  const runLean = (...args) => runCliJson(sandbox, ['lean', ...args])
  const getServerNames = ({ servers }) => servers.map(({ server }) => server).sort()
  assertRefused(runCli(sandbox, ['lean']), /cannot read the session logs.*or give a file/)

  await sandbox.run({ rows: [memory, createOffloadEntry(), createLeanEntry({ level: 'compact' })] })
  assertRefused(runCli(sandbox, ['lean']), /1 log in which .* shortened.*last took [\d,]+ tokens.*with that row off/)

  const { requests } = await sandbox.run({ rows: [memory, createOffloadEntry()] })
  const initialReport = runLean('--show', '--include', 'none')
  assert.deepEqual(getToolNames(initialReport.shown), getToolNames(requests[0]))
  assert.ok(Math.abs(initialReport.tokensBefore / estimateTokens(JSON.stringify(requests[0].tools)) - 1) < 0.02)
  assert.deepEqual([initialReport.notes.length, getServerNames(initialReport)], [1, ['(no server)', 'memory']])

  // Neither of the next two logs is identifiable by `lean_search`, and a Code Mode conversation lists no tools.
  await sandbox.run({ rows: [memory, everything, createLeanEntry({ level: 'compact' })] })
  await sandbox.run({
    rows: [
      memory,
      everything,
      createOffloadEntry({ telemetry: { enabled: false } }),
      createLeanEntry({ level: 'compact' }),
    ],
  })
  await sandbox.run({ rows: [memory, everything], env: CODE_MODE })
  const laterReport = runLean('--sessions')
  assert.deepEqual(laterReport.log, initialReport.log)
  assert.match(laterReport.notes[1], /2 newer logs.*added since is missing/)

  await sandbox.run({ rows: [memory, everything] })
  writeProfile(sandbox, 'web', '- id: lean-mode\n  config: { level: deferred, pin: ["mcp__memory__*"] }')
  const getDeferredServers = ({ servers }) => servers.filter(({ deferred }) => deferred > 0).map(({ server }) => server)
  assert.deepEqual(getDeferredServers(runLean()), ['everything'])
  assert.deepEqual(getDeferredServers(runLean('--level', 'compact')), [])
  assertRefused(runCli(sandbox, ['lean', 'tools.json', '--sessions']), /either files or --sessions/)
})
