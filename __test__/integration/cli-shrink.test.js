import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { text as readText } from 'node:stream/consumers'
import { test } from 'node:test'
import { extract } from '../../index.js'
import { assertRefused, BIN, runCli, runCliJson } from '../support/cli.js'
import { Sandbox } from '../support/harness.js'

const ERROR_LINE = 'ERROR: connection to the billing database was refused'
const buildLogLine = (index) => (index === 300 ? ERROR_LINE : `[info] compiled module_${index}.o in ${index % 17} ms`)
const BUILD_LOG = `${Array.from({ length: 600 }, (_, index) => buildLogLine(index)).join('\n')}\n`
const TASK_ARGS = ['--task', 'Why did the build fail?']
const sandbox = new Sandbox({ 'build.log': BUILD_LOG })

test('--help of every subcommand lists --json', () => {
  for (const name of ['shrink', 'lean', 'report', 'doctor', 'prune']) {
    const { code, stdout } = runCli(sandbox, [name, '--help'])
    assert.equal(code, 0)
    assert.match(stdout, new RegExp(`^Usage: dsh-tool-offload ${name} .*--json`, 's'))
  }
})

test('shrink writes only the result of extract to stdout, and the metrics to stderr', () => {
  const { code, stdout, stderr } = runCli(sandbox, ['shrink', 'build.log', ...TASK_ARGS, '--keep', '10%'])
  const options = { tool: 'read', arguments: { file_path: 'build.log' }, task: TASK_ARGS[1], keep: 0.1 }
  assert.equal(code, 0)
  assert.equal(stdout, extract(BUILD_LOG, options).text)
  assert.ok(stdout.includes(ERROR_LINE) && Buffer.byteLength(stdout) <= BUILD_LOG.length / 10)
  assert.match(stderr, /^log: [\d,]+ to [\d,]+ bytes \(\d+%\), about .* tokens; confident\n$/)
})

test('shrink returns the same result for a file, stdin, a BOM and CRLF', () => {
  const expected = runCliJson(sandbox, ['shrink', 'build.log', ...TASK_ARGS])
  assert.equal(expected.before.bytes, BUILD_LOG.length)
  for (const input of [BUILD_LOG, `\uFEFF${BUILD_LOG}`, BUILD_LOG.replaceAll('\n', '\r\n')]) {
    assert.deepEqual(runCliJson(sandbox, ['shrink', '--name', 'build.log', ...TASK_ARGS], { input }), expected)
  }
})

test('shrink detects the kind from the file name or --name', () => {
  sandbox.write('notes.md', BUILD_LOG)
  assert.equal(runCliJson(sandbox, ['shrink', 'notes.md', ...TASK_ARGS]).kind, 'prose')
  assert.equal(runCliJson(sandbox, ['shrink', '-', '--name', 'a.py', ...TASK_ARGS], { input: BUILD_LOG }).kind, 'code')
})

test('shrink returns a short text, an empty text and an excerpt unmodified, with a note on stderr', () => {
  for (const input of ['one line\n', '', runCli(sandbox, ['shrink', 'build.log', ...TASK_ARGS]).stdout]) {
    const { code, stdout, stderr } = runCli(sandbox, ['shrink', ...TASK_ARGS], { input })
    assert.deepEqual({ code, stdout }, { code: 0, stdout: input })
    assert.match(stderr, /left whole/)
  }
})

test('shrink rejects input that is not UTF-8, is nested too deeply or exceeds 64 MiB', () => {
  const assertInputRejected = (input, expectedError) =>
    assertRefused(runCli(sandbox, ['shrink', ...TASK_ARGS], { input }), expectedError)
  assertInputRejected(Buffer.from(BUILD_LOG, 'utf16le'), /stdin has NUL bytes/)
  assertInputRejected(Buffer.from('café au lait', 'latin1'), /stdin is not UTF-8/)
  assertInputRejected(`${'['.repeat(200)}1${']'.repeat(200)}`, /limit.*128/)
  sandbox.write('huge.log', Buffer.alloc(64 * 2 ** 20 + 1, 'a'))
  assertRefused(runCli(sandbox, ['shrink', 'huge.log', ...TASK_ARGS]), /huge.log.*64 MiB/)
})

test('shrink rejects invalid arguments', () => {
  assertRefused(runCli(sandbox, ['shrink', 'absent.log', ...TASK_ARGS]), /cannot read absent.log: no such file/)
  assertRefused(runCli(sandbox, ['shrink', '.', ...TASK_ARGS]), /directory/)
  assertRefused(runCli(sandbox, ['shrink', 'build.log']), /--task/)
  assertRefused(runCli(sandbox, ['shrink', 'build.log', '--task', ' ']), /blank/)
  assertRefused(runCli(sandbox, ['shrink', 'build.log', 'other.log', ...TASK_ARGS]), /too many arguments/)
  assertRefused(runCli(sandbox, ['shrnk']), /unknown command.*shrink/)
  for (const keep of ['25', '0', '', '0,25']) {
    assertRefused(runCli(sandbox, ['shrink', 'build.log', ...TASK_ARGS, '--keep', keep]), /--keep/)
  }
})

test('shrink writes large output completely, and exits with 0 if the consumer closes stdout early', async () => {
  const input = BUILD_LOG.repeat(200)
  const args = ['shrink', ...TASK_ARGS, '--keep', '1']
  assert.equal(runCli(sandbox, args, { input }).stdout, input)

  const child = spawn(process.execPath, [BIN, ...args])
  child.stdin.end(input)
  child.stdout.once('data', () => child.stdout.destroy())
  const [stderr, [code]] = await Promise.all([readText(child.stderr), once(child, 'exit')])
  assert.equal(code, 0)
  assert.doesNotMatch(stderr, /EPIPE/)
})
