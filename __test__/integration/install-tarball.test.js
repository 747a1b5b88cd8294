// The package as `npm pack` makes it from a built checkout, with this platform's binary inside.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { test } from 'node:test'
import { ROOT, Sandbox } from '../support/harness.js'
import {
  BINARY,
  getRequestBodies,
  InstallSandbox,
  MANIFEST,
  packCheckout,
  readJson,
  runProgram,
} from '../support/install.js'

const { tarball, files } = await packCheckout(new Sandbox().root)
const npmSandbox = new InstallSandbox()
await npmSandbox.npmInstall('--ignore-scripts', tarball)

test("the tarball contains only this platform's binary", () => {
  assert.deepEqual(
    files.filter((file) => file.endsWith('.node')),
    [BINARY],
  )
})

test('the tarball installed with --ignore-scripts shrinks a result', () =>
  npmSandbox.assertResultIsShrunk(npmSandbox.rows))

test('the core can be imported by name', async () => {
  const source = `import { estimateTokens } from '${MANIFEST.name}/core'; console.log(estimateTokens('two words'))`
  const { stdout } = await runProgram(process.execPath, ['--input-type=module', '-e', source], {
    cwd: npmSandbox.appDirectory,
  })
  assert.ok(Number(stdout) > 0)
})

test('npm exec runs the dsh-tool-offload command', async () => {
  const args = ['exec', '--offline', '--no', '--', 'dsh-tool-offload', '--version']
  const { stdout } = await runProgram('npm', args, { cwd: npmSandbox.appDirectory, env: npmSandbox.getEnvironment() })
  assert.equal(stdout.trim(), MANIFEST.version)
})

test('the package exports a title, a description and an icon for each entry', () => {
  const { resolve } = createRequire(join(npmSandbox.appDirectory, 'index.js'))
  for (const entryName of [MANIFEST.name, `${MANIFEST.name}/lean`]) {
    for (const language of ['en', 'zh']) {
      const { meta } = readJson(resolve(`${entryName}/locale/${language}.json`))
      assert.ok(meta.title && meta.description)
    }
  }
  const { icon } = readJson(resolve(`${MANIFEST.name}/package.json`))
  for (const path of [join(npmSandbox.packageDirectory, icon), resolve(`${MANIFEST.name}/lean/icon`)]) {
    assert.match(readFileSync(path, 'utf8'), /^<svg /)
  }
})

test('dsh plugin adds the tarball, and removing it restores the baseline requests', async () => {
  const sandbox = new InstallSandbox()
  const baseline = await sandbox.readLargeFile()
  assert.ok(baseline.results[0].length > 40_000)
  await sandbox.runPluginCommand('add', tarball)
  await sandbox.assertResultIsShrunk()
  await sandbox.runPluginCommand('remove', MANIFEST.name)
  assert.deepEqual(getRequestBodies(await sandbox.readLargeFile()), getRequestBodies(baseline))
})

test('dsh plugin adds a built checkout by its directory path', async () => {
  const sandbox = new InstallSandbox()
  await sandbox.runPluginCommand('add', ROOT)
  await sandbox.assertResultIsShrunk()
})
