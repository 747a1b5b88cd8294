// `doctor --live` on the harness under test.
import assert from 'node:assert/strict'
import { chmodSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { assertRefused, runCli, runCliJson } from '../support/cli.js'
import { DSH, isHostAtLeast, Sandbox } from '../support/harness.js'

const FEATURES = ['excerpts', 'repeats', 'workers', 'folds', 'recall', 'write guard', 'deferred tools']
const onlyPosix = { skip: process.platform === 'win32' && 'the wrapper is a shell script' }

function runLiveChecks(sandbox, command, options) {
  const { findings } = runCliJson(sandbox, ['doctor', '--live', '--dsh', command], options)
  return findings.filter(({ check }) => check === 'live')
}

/** Writes an executable shell script with `body`, and returns its path. */
function writeScript(sandbox, body) {
  const path = join(sandbox.root, 'dsh-wrapper')
  writeFileSync(path, `#!/bin/sh\n${body}\n`)
  chmodSync(path, 0o755)
  return path
}

const HARNESS_COMMAND = DSH.map((word) => `'${word}'`).join(' ')

test("reports every feature as working in the host's default mode, and leaves no files", () => {
  const sandbox = new Sandbox()
  const [turn, ...features] = runLiveChecks(sandbox, DSH.at(-1))
  const mode = isHostAtLeast('0.4.1') ? 'in Code Mode' : 'with native tools'
  assert.equal(turn.message, `a scripted turn completed ${mode}`)
  assert.deepEqual(
    features.map(({ feature, status, message }) => [feature, status, message]),
    FEATURES.map((feature) => [feature, 'ok', `${feature}: working`]),
  )
  const temporaryNames = readdirSync(join(sandbox.root, 'tmp'))
  assert.deepEqual([readdirSync(sandbox.home), temporaryNames.filter((name) => name.includes('doctor'))], [[], []])
})

test("reports a broken feature as off with the plugin's warning, and passes no key to the harness", onlyPosix, () => {
  const sandbox = new Sandbox()
  const faultInjector = sandbox.createPluginEntry(
    (ctx) => void Object.assign(ctx.get('compaction'), { summarize: undefined }),
    {
      inject: ['compaction'],
    },
  )
  const patchFile = join(sandbox.root, 'break.yml')
  writeFileSync(patchFile, JSON.stringify([{ insert: [faultInjector] }]))
  const environmentFile = join(sandbox.project, 'environment.txt')
  const script = [
    `[ "$1" = --version ] && exec ${HARNESS_COMMAND} --version`,
    `env > '${environmentFile}'`,
    `exec ${HARNESS_COMMAND} "$1" "$2" "$3" "$4" --patch '${patchFile}' "$5"`,
  ]
  const env = { DEEPSEEK_API_KEY: 'user-secret', OPENAI_API_KEY: 'user-secret' }
  const findings = runLiveChecks(sandbox, writeScript(sandbox, script.join('\n')), { env })
  assert.deepEqual(
    findings.filter(({ status }) => status !== 'ok').map(({ status, message }) => [status, message]),
    [['fail', 'folds: off: old steps are not folded: the harness has no compaction.summarize']],
  )
  assert.doesNotMatch(sandbox.read('environment.txt'), /user-secret/)
  assert.match(sandbox.read('environment.txt'), /^DEEPSEEK_BASE_URL=http:\/\/127\.0\.0\.1:\d+$/m)
})

test('reports the exit code and the output of a harness that fails, and no feature as working', onlyPosix, () => {
  const sandbox = new Sandbox()
  const [turn, ...features] = runLiveChecks(sandbox, writeScript(sandbox, 'echo "no such profile" >&2; exit 3'))
  assert.equal(turn.message, 'the scripted turn did not complete: dsh exited with 3: no such profile')
  assert.deepEqual(new Set(features.map(({ status }) => status)), new Set(['warn']))
})

test('rejects a --dsh path that does not exist', () => {
  assertRefused(
    runCli(new Sandbox(), ['doctor', '--live', '--dsh', 'missing']),
    /--dsh is missing, but there is no such/,
  )
})
