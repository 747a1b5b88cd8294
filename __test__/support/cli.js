// Runs the real `dsh-tool-offload` command in a sandbox.
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { ROOT } from './harness.js'

export const BIN = join(ROOT, 'dist', 'cli', 'index.js')

export function runCli(sandbox, args, { input, env, bin = BIN } = {}) {
  const environment = { ...sandbox.getEnvironment(), NODE_COMPILE_CACHE: undefined, TZ: 'UTC', ...env }
  const options = { cwd: sandbox.project, env: environment, input, encoding: 'utf8', maxBuffer: 2 ** 28 }
  const { status: code, stdout, stderr } = spawnSync(process.execPath, [bin, ...args], options)
  return { code, stdout, stderr }
}

export function runCliJson(sandbox, args, options) {
  const { stdout, stderr } = runCli(sandbox, [...args, '--json'], options)
  assert.equal(stderr, '')
  return JSON.parse(stdout)
}

/** Asserts exit code 1, empty stdout, and one line on stderr that matches `messagePattern`. */
export function assertRefused({ code, stdout, stderr }, messagePattern) {
  assert.match(stderr, /^dsh-tool-offload: [^\n]+\n$/)
  assert.match(stderr, messagePattern)
  assert.deepEqual({ code, stdout }, { code: 1, stdout: '' })
}

/** Writes `content` to `path`, relative to the harness's home directory. */
export function writeHomeFile(sandbox, path, content) {
  mkdirSync(dirname(join(sandbox.home, path)), { recursive: true })
  writeFileSync(join(sandbox.home, path), content)
}

/** Writes the profile `name`, with the plugin in its bundle list and `patch` as its patch file. */
export function writeProfile(sandbox, name, patch = '[]') {
  const manifest = { dsh: { profile: { bundles: ['@yadsh/dsh-tool-offload'] } } }
  writeHomeFile(sandbox, `profiles/${name}/package.json`, JSON.stringify(manifest))
  writeHomeFile(sandbox, `profiles/${name}/cordis.patch.yml`, patch)
}
