// An installed package whose binary is missing or damaged.
import assert from 'node:assert/strict'
import { cpSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { ROOT } from '../support/harness.js'
import { BINARY, getRequestBodies, getWarnings, InstallSandbox, MANIFEST, runProgram } from '../support/install.js'

const sandbox = new InstallSandbox()
for (const file of ['package.json', 'index.js', 'loader.js', 'dist']) {
  cpSync(join(ROOT, file), join(sandbox.packageDirectory, file), { recursive: true })
}
symlinkSync(join(ROOT, 'node_modules'), join(sandbox.packageDirectory, 'node_modules'), 'junction')

const binaryPath = join(sandbox.packageDirectory, BINARY)
const intactBinary = readFileSync(join(ROOT, BINARY))
const baselineBodies = getRequestBodies(await sandbox.readLargeFile())
const isLinux = process.platform === 'linux'
const loadErrorPattern = /\.node cannot be loaded \(.+\); reinstall or rebuild/
const truncationPattern = isLinux
  ? /\.node cannot be loaded \(the file is cut off\); reinstall or rebuild/
  : loadErrorPattern

/** Runs `source` in a child process with the core imported as `core`, and resolves to its stdout. */
async function runWithCore(source) {
  const args = ['--input-type=module', '-e', `import * as core from '${MANIFEST.name}/core'\n${source}`]
  return (await runProgram(process.execPath, args, { cwd: sandbox.appDirectory })).stdout
}
const TRY_LOADING = 'try { core.native(); console.log("loaded") } catch (error) { console.log(error.message) };'

for (const [damage, content, expectedMessage] of [
  ['missing', undefined, /there is no binary for .+; install a copy/],
  ['garbage', 'not a library\n'.repeat(100), loadErrorPattern],
  ['truncated', intactBinary.subarray(0, 100_000), truncationPattern],
]) {
  test(`with a ${damage} binary the harness sends unmodified requests, and each entry reports the error`, async () => {
    if (content) writeFileSync(binaryPath, content)
    else rmSync(binaryPath, { force: true })
    const turn = await sandbox.readLargeFile(sandbox.rows)
    assert.deepEqual(getRequestBodies(turn), baselineBodies)
    assert.equal(getWarnings(turn).length, 2)
    for (const warning of getWarnings(turn)) assert.match(warning, expectedMessage)
  })
}

test('a truncated binary is rejected at every tested length', { skip: !isLinux }, async () => {
  for (const length of [0, 4, 63, 64, 4096, intactBinary.length >> 1, intactBinary.length - 1]) {
    writeFileSync(binaryPath, intactBinary.subarray(0, length))
    assert.match(await runWithCore(TRY_LOADING), length < 64 ? loadErrorPattern : truncationPattern)
  }
})

test('a full-length binary with a zero-filled tail is rejected', { skip: !isLinux }, async () => {
  writeFileSync(binaryPath, Buffer.from(intactBinary).fill(0, 100_000))
  assert.match(await runWithCore(TRY_LOADING), truncationPattern)
})

test('a binary that needs a newer glibc reports the missing version', { skip: !BINARY.includes('-gnu') }, async () => {
  writeFileSync(binaryPath, intactBinary.toString('latin1').replaceAll('GLIBC_2.', 'GLIBC_9.'), 'latin1')
  assert.match(await runWithCore(TRY_LOADING), /GLIBC_9.+ not found.+; build .+ on this machine/)
})

test('a failed load is not retried until a restart', async () => {
  rmSync(binaryPath, { force: true })
  const repairCode = `(await import('node:fs')).copyFileSync(...${JSON.stringify([join(ROOT, BINARY), binaryPath])});`
  assert.match(await runWithCore(TRY_LOADING + repairCode + TRY_LOADING), /^(there is no binary.*\n)\1$/)
  assert.equal(await runWithCore(TRY_LOADING), 'loaded\n')
})

test('the load error in an unbuilt checkout suggests npm run build', async () => {
  rmSync(binaryPath, { force: true })
  writeFileSync(join(sandbox.packageDirectory, 'Cargo.toml'), '')
  assert.match(await runWithCore(TRY_LOADING), /run "npm run build" in /)
})
