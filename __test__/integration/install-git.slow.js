// Installs the last commit from a git URL. Each test compiles the core, so they run separately: `npm run test:git`.
import assert from 'node:assert/strict'
import { appendFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { ROOT, Sandbox } from '../support/harness.js'
import { InstallSandbox, runProgram } from '../support/install.js'

const repository = join(new Sandbox().root, 'plugin.git')
await runProgram('git', ['clone', '--bare', ROOT, repository])
const url = `git+${pathToFileURL(repository)}`

/** These tests are about the install, so they share one unoptimised build of the dependencies. */
const fastBuildEnvironment = {
  CARGO_TARGET_DIR: join(ROOT, 'target', 'git-install'),
  CARGO_PROFILE_RELEASE_OPT_LEVEL: '0',
  CARGO_PROFILE_RELEASE_LTO: 'off',
  CARGO_PROFILE_RELEASE_CODEGEN_UNITS: '16',
}

test('npm builds the package when it installs a git URL', async () => {
  const sandbox = new InstallSandbox(fastBuildEnvironment)
  await sandbox.npmInstall(url)
  await sandbox.assertResultIsShrunk(sandbox.rows)
})

test('dsh plugin adds a git URL once its build is approved', async () => {
  const sandbox = new InstallSandbox(fastBuildEnvironment)
  const { code, stdout, stderr } = await sandbox.tryPluginCommand('add', url)
  assert.notEqual(code, 0)
  assert.match(stdout + stderr, /ERR_PNPM_GIT_DEP_PREPARE_NOT_ALLOWED/)
  const [, key] = (stdout + stderr).match(/^allowBuilds:\s+(\S+): true$/m)
  appendFileSync(join(sandbox.profile, 'pnpm-workspace.yaml'), `\nallowBuilds:\n  "${key}": true\n`)
  await sandbox.runPluginCommand('add', url)
  await sandbox.assertResultIsShrunk()
})
