// The packages as a release publishes them, installed from a registry on loopback.
import assert from 'node:assert/strict'
import { copyFileSync, existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { after, test } from 'node:test'
import { parseTriple } from '@napi-rs/cli'
import { ROOT, Sandbox } from '../support/harness.js'
import {
  BINARY,
  getRequestBodies,
  getWarnings,
  InstallSandbox,
  MANIFEST,
  PLATFORM_PACKAGE,
  runProgram,
} from '../support/install.js'
import { startRegistry } from '../support/registry.js'

const platforms = MANIFEST.napi.targets.map((target) => parseTriple(target).platformArchABI)

/** Returns a directory with an unloadable binary for each platform, so that installing the wrong one fails the test. */
function createPlaceholderBinaries() {
  const files = platforms.map((platform) => [`${MANIFEST.napi.binaryName}.${platform}.node`, 'another platform'])
  return new Sandbox(Object.fromEntries(files)).project
}

async function packRelease(binaryDirectory, tag = `v${MANIFEST.version}`) {
  const outputDirectory = join(binaryDirectory, '..', 'release')
  const script = join(ROOT, 'scripts', 'pack-release.js')
  const repository = 'https://example.com/plugin'
  await runProgram(process.execPath, [
    script,
    '--binaries',
    binaryDirectory,
    '--out',
    outputDirectory,
    '--tag',
    tag,
    '--repository',
    repository,
  ])
  return outputDirectory
}

const binaryDirectory = createPlaceholderBinaries()
copyFileSync(join(ROOT, BINARY), join(binaryDirectory, BINARY))
const registry = await startRegistry(await packRelease(binaryDirectory))
after(registry.close)

test('the root package has no binary and no scripts, and pins the eight platform packages', () => {
  const { manifest, files } = registry.packages.get(MANIFEST.name)
  const pinnedVersions = platforms.map((platform) => [`${MANIFEST.name}-${platform}`, MANIFEST.version])
  assert.equal(pinnedVersions.length, 8)
  assert.deepEqual(manifest.optionalDependencies, Object.fromEntries(pinnedVersions))
  assert.ok(!files.some((file) => file.endsWith('.node')))
  for (const { manifest } of registry.packages.values()) {
    assert.equal(manifest.scripts, undefined)
    assert.equal(manifest.repository.url, 'git+https://example.com/plugin.git')
  }
})

test('pack-release fails with a mismatched tag or a missing binary', async () => {
  const binaryDirectory = createPlaceholderBinaries()
  await assert.rejects(packRelease(binaryDirectory, 'v0.0.0'), /The tag is v0\.0\.0, but package\.json says/)
  rmSync(join(binaryDirectory, BINARY))
  await assert.rejects(packRelease(binaryDirectory), /\.node, which is missing/)
})

test("npm installs the root package with this platform's package and no other", async (t) => {
  const sandbox = new InstallSandbox()
  sandbox.useRegistry(registry.url, sandbox.appDirectory)
  await sandbox.npmInstall('--ignore-scripts', MANIFEST.name)
  const names = readdirSync(join(sandbox.packageDirectory, '..')).map((name) => `@yadsh/${name}`)
  assert.deepEqual(names, [MANIFEST.name, PLATFORM_PACKAGE])
  await sandbox.assertResultIsShrunk(sandbox.rows)

  await t.test('a platform package of another version is rejected', async () => {
    writeFileSync(join(sandbox.appDirectory, 'node_modules', PLATFORM_PACKAGE, 'package.json'), '{"version":"0.0.1"}')
    const nodeArguments = ['-e', `import('${MANIFEST.name}/core').then((core) => core.native())`]
    await assert.rejects(
      runProgram(process.execPath, nodeArguments, { cwd: sandbox.appDirectory }),
      /is 0\.0\.1, not .+; reinstall/,
    )
  })
})

test('dsh plugin adds the package by name', async () => {
  const sandbox = new InstallSandbox()
  // Any command creates the profile directory.
  await sandbox.runPluginCommand('list')
  sandbox.useRegistry(registry.url, sandbox.profile)
  await sandbox.runPluginCommand('add', MANIFEST.name)
  await sandbox.assertResultIsShrunk()
})

test('without optional dependencies the harness sends unmodified requests, and each entry reports the error', async () => {
  const sandbox = new InstallSandbox()
  sandbox.useRegistry(registry.url, sandbox.appDirectory)
  await sandbox.npmInstall('--omit=optional', MANIFEST.name)
  assert.ok(!existsSync(join(sandbox.appDirectory, 'node_modules', PLATFORM_PACKAGE)))
  const turn = await sandbox.readLargeFile(sandbox.rows)
  assert.deepEqual(getRequestBodies(turn), getRequestBodies(await sandbox.readLargeFile()))
  assert.equal(getWarnings(turn).length, 2)
  for (const warning of getWarnings(turn)) {
    assert.ok(warning.endsWith(`with optional dependencies on, which brings ${PLATFORM_PACKAGE}`), warning)
  }
})
