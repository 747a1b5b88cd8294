// Tests `doctor`, `prune` and the CLI's resolution of the user's config.
import assert from 'node:assert/strict'
import { chmodSync, cpSync, existsSync, readdirSync, symlinkSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { DAY_MS } from '../../dist/runtime/store.js'
import { assertRefused, runCli, runCliJson, writeHomeFile, writeProfile } from '../support/cli.js'
import { ROOT, Sandbox } from '../support/harness.js'

const buildStoreRootPatch = (root) => `- id: dsh-tool-offload\n  config:\n    store:\n      root: ${root}\n`
const OVERRIDE_PATCH =
  '- override:\n    - id: dsh-tool-offload\n      config:\n        keep: 0.123\n        strategy: !!js "`auto`"\n'
const joinMessages = ({ findings }, statusFilter) =>
  findings.flatMap(({ status, message }) => (status === statusFilter ? message : [])).join('\n')

test('doctor passes after a real install, and the harness applies its fix for `- override:`', async () => {
  const sandbox = new Sandbox()
  assert.match(joinMessages(runCliJson(sandbox, ['doctor']), 'fail'), /has no profiles/)
  const installResult = await sandbox.runDsh(['plugin', '--profile', 'headless', 'add', ROOT])
  assert.equal(installResult.code, 0, installResult.stderr)
  const healthyResult = runCli(sandbox, ['doctor'])
  assert.equal(healthyResult.code, 0, healthyResult.stdout)
  assert.match(
    healthyResult.stdout,
    /^ok +binary.*^ok +harness +dsh 0\.\d.*^ok +profile +headless has the plugin.*^ok +store/ms,
  )
  assert.ok(!existsSync(join(sandbox.home, 'tool-offload')))

  const dumpConfig = async () => (await sandbox.runDsh(['--profile', 'headless', '--dump-config'])).stdout
  writeHomeFile(sandbox, 'profiles/headless/cordis.patch.yml', OVERRIDE_PATCH)
  assert.doesNotMatch(await dumpConfig(), /keep: 0.123/)
  assert.equal(runCli(sandbox, ['doctor']).code, 1)
  const { fix } = runCliJson(sandbox, ['doctor']).findings.find(({ message }) => message.includes('"- override:"'))
  writeHomeFile(sandbox, 'profiles/headless/cordis.patch.yml', fix)
  assert.match(await dumpConfig(), /keep: 0.123\n +strategy: !!js .*auto/)
  const fixedResult = runCliJson(sandbox, ['doctor'])
  assert.equal(fixedResult.ok, true)
  assert.match(joinMessages(fixedResult, 'warn'), /not checked: config.strategy/)
})

test('doctor reports a failure with the cause for each invalid config', () => {
  const errorCases = [
    ['- id: dsh-tool-offload\n  config: { keep: 7 }', /dsh-tool-offload in web is off: keep is 7/],
    ['- id: dsh-tool-offload\n  config: { routing: { allow: ["["] } }', /dsh-tool-offload in web is off/],
    ['- id: lean-mode\n  config: { levl: auto }', /lean-mode in web is off: levl/],
    ['- id: "@yadsh/dsh-tool-offload"\n  config: {}', /names the package and not the row/],
    ['- id: lean-mode\n  name: lean\n  config: {}', /ignores an entry with the name lean/],
    ['- id: [', /will not boot.*not valid YAML/],
    ['# only a comment', /will not boot.*must be a list/],
    [buildStoreRootPatch('cordis.patch.yml/store'), /store cannot be written.*not a directory/],
    ['[]', /web lists the plugin, but its files are missing/],
  ]
  const sandbox = new Sandbox()
  writeHomeFile(sandbox, 'cordis.patch.yml', '[]')
  for (const [patch, message] of errorCases) {
    writeProfile(sandbox, 'web', patch)
    assert.match(joinMessages(runCliJson(sandbox, ['doctor']), 'fail'), message)
  }
})

test('doctor suggests editing dsh.profile.bundles if the package is a dependency but not a bundle', () => {
  const sandbox = new Sandbox()
  writeHomeFile(sandbox, 'profiles/web/package.json', '{"dependencies":{"@yadsh/dsh-tool-offload":"file:x.tgz"}}')
  const { fix } = runCliJson(sandbox, ['doctor']).findings.find(({ check }) => check === 'profile')
  assert.match(fix, /^Add "@yadsh\/dsh-tool-offload" to dsh\.profile\.bundles in .*web.package\.json$/)
})

/** Returns doctor's findings for the `dsh-tool-offload` plugin entry with `config`, as `status message` lines. */
function getConfigFindings(config, { entries = [], settings = '' } = {}) {
  const sandbox = new Sandbox()
  writeProfile(sandbox, 'web', JSON.stringify([{ id: 'dsh-tool-offload', config }, ...entries]))
  writeHomeFile(sandbox, 'settings.yaml', settings)
  const findings = runCliJson(sandbox, ['doctor']).findings.filter(({ message }) =>
    message.startsWith('dsh-tool-offload'),
  )
  return findings.map(({ status, message }) => `${status} ${message}`).join('\n')
}

const VALID_FINDING_PATTERN = /^ok [^\n]* is valid[^\n]*$/

test('doctor reports a placeholder or an unknown provider in a worker config', () => {
  const getWorkerFindings = (provider, model, options) =>
    getConfigFindings({ workers: { cheap: { provider, model } } }, options)
  const placeholderCases = [
    ['YOUR_PROVIDER', 'A_CHEAP_MODEL'],
    ['my-provider', 'my-small-model'],
    ['<provider>', '...'],
  ]
  for (const [provider, model] of placeholderCases) {
    const expectedPattern =
      /^fail .*workers\.cheap\.provider is (\S+), which is a placeholder.*\nfail .*model is (\S+), which.*$/
    assert.deepEqual(expectedPattern.exec(getWorkerFindings(provider, model))?.slice(1), [provider, model])
  }
  assert.match(
    getWorkerFindings('deepseek', 'deepseek-flash'),
    /^fail .*deepseek, which is not a provider; there are deepseek-official/,
  )
  assert.match(getWorkerFindings('deepseek-official', 'deepseek-flash'), VALID_FINDING_PATTERN)

  const patchProviderOptions = { entries: [{ id: 'llm-pi-ai', config: { providers: { 'my-relay': {} } } }] }
  assert.match(getWorkerFindings('my-relay', 'GLM_4', patchProviderOptions), VALID_FINDING_PATTERN)
  assert.match(
    getWorkerFindings('openai', 'small', { settings: 'llm-pi-ai:\n  providers:\n    openai: {}\n' }),
    VALID_FINDING_PATTERN,
  )
  const adapterOptions = { entries: [{ insert: [{ id: 'local', name: 'dsh-local-models' }] }] }
  assert.match(getWorkerFindings('local', 'small', adapterOptions), /^warn .*unless a plugin adds it/)
})

test('doctor warns about a tool that is both allowed and denied, but accepts a denied subset', () => {
  const getRoutingFindings = (routing) => getConfigFindings({ routing })
  assert.match(
    getRoutingFindings({ allow: ['read', 'bash'], deny: ['bash'] }),
    /^warn .*: bash is both in routing.allow and denied[^\n]*$/,
  )
  assert.match(getRoutingFindings({ allow: ['mcp__db__*'], deny: ['mcp__*'] }), /^warn .*mcp__db__\* is both/)
  assert.match(
    getRoutingFindings({ deny: ['web_*'], rules: [{ match: { tools: ['web_fetch'] } }] }),
    /web_fetch is both in routing.rules.0/,
  )
  assert.match(getRoutingFindings({ allow: ['mcp__*'], deny: ['mcp__db__*'] }), VALID_FINDING_PATTERN)
  assert.match(getRoutingFindings({ deny: ['bash'] }), VALID_FINDING_PATTERN)
})

test("doctor detects pip's launcher and reports its startup error", { skip: process.platform === 'win32' }, () => {
  const sandbox = new Sandbox({ dsh: '#!/bin/sh\n# deepseek_harness_runtime\necho "it requires DSH_HOME" >&2; exit 2' })
  chmodSync(join(sandbox.project, 'dsh'), 0o755)
  const getWarnings = (PATH) => joinMessages(runCliJson(sandbox, ['doctor'], { env: { PATH } }), 'warn')
  assert.match(getWarnings(sandbox.project), /^dsh \(from PyPI, .* does not run: it requires DSH_HOME$/)
  assert.match(getWarnings(sandbox.home), /^no dsh was found/)
})

test('without the native binary, doctor reports the load error and checks the config, and prune succeeds', () => {
  const sandbox = new Sandbox()
  const packageDirectory = join(sandbox.root, 'package')
  for (const path of ['dist', 'package.json', 'index.js', 'loader.js']) {
    cpSync(join(ROOT, path), join(packageDirectory, path), { recursive: true })
  }
  symlinkSync(join(ROOT, 'node_modules'), join(packageDirectory, 'node_modules'), 'junction')
  const options = { bin: join(packageDirectory, 'dist/cli/index.js') }
  writeProfile(sandbox, 'web', '- id: lean-mode\n  config: { level: tiny }')
  const doctorResult = runCliJson(sandbox, ['doctor'], options)
  assert.match(joinMessages(doctorResult, 'fail'), /does not load.*level is 'tiny'/s)
  assert.match(joinMessages(doctorResult, 'warn'), /dsh-tool-offload in web has valid keys/)
  assert.equal(runCliJson(sandbox, ['prune', '--older-than', '1d'], options).files, 0)
  assertRefused(runCli(sandbox, ['shrink', '--task', 'x'], { ...options, input: 'text' }), /no binary/)
})

test('the store directory is resolved from the last config layer, or from --store', () => {
  const sandbox = new Sandbox({ 'extra.yml': buildStoreRootPatch('overlay') })
  const pruneArgs = ['prune', '--older-than', '1d']
  const getStoreDirectory = (...args) => runCliJson(sandbox, [...pruneArgs, ...args]).store
  assert.equal(getStoreDirectory(), join(sandbox.home, 'tool-offload'))
  writeProfile(
    sandbox,
    'web',
    `\uFEFF- id: other\r\n  disabled: !!js process.exit(3)\r\n${buildStoreRootPatch('~/web')}`,
  )
  assert.equal(getStoreDirectory(), join(sandbox.root, 'web'))

  writeProfile(sandbox, 'headless')
  assertRefused(runCli(sandbox, pruneArgs), /profiles differ in store.root.*--profile/)
  assertRefused(runCli(sandbox, [...pruneArgs, '--profile', 'wbe']), /no profile named wbe, only headless, web/)
  assert.equal(getStoreDirectory('--profile', 'web'), join(sandbox.root, 'web'))

  writeHomeFile(sandbox, 'cordis.patch.yml', '- id: dsh-tool-offload\n  config: { keep: 0.5 }')
  assert.equal(getStoreDirectory(), join(sandbox.home, 'tool-offload'))
  assert.match(joinMessages(runCliJson(sandbox, ['doctor']), 'warn'), /replaces all of that in .*web/)
  assert.equal(getStoreDirectory('--patch', 'extra.yml'), join(sandbox.home, 'overlay'))

  writeHomeFile(sandbox, 'cordis.patch.yml', buildStoreRootPatch('!!js process.env.STORE'))
  assertRefused(runCli(sandbox, pruneArgs), /!!js.*--store/)
  assert.equal(getStoreDirectory('--store', 'here'), join(sandbox.project, 'here'))
})

test('prune deletes only the originals older than --older-than', async () => {
  const sandbox = new Sandbox()
  const originalsDirectory = join(sandbox.home, 'tool-offload', 'originals')
  const [oldId, recentId] = ['a', 'b'].map((digit) => digit.repeat(20))
  for (const id of [oldId, recentId]) writeHomeFile(sandbox, `tool-offload/originals/${id}`, 'An original')
  writeHomeFile(sandbox, 'tool-offload/originals/notes.txt', 'not ours')
  for (const [name, ageDays] of Object.entries({ [oldId]: 31, [recentId]: 29, 'notes.txt': 90 })) {
    const time = new Date(Date.now() - ageDays * DAY_MS)
    utimesSync(join(originalsDirectory, name), time, time)
  }
  for (const age of ['30', '1m', '-1d', 'd']) assertRefused(runCli(sandbox, ['prune', '--older-than', age]), /an age/)
  assertRefused(runCli(sandbox, ['prune']), /--older-than/)
  assert.match(runCli(sandbox, ['prune', '--older-than', '4w', '--dry-run']).stdout, /^Would delete 2 originals/)
  assert.match(runCli(sandbox, ['prune', '--older-than', '30d']).stdout, /^Deleted 1 original /)
  assert.deepEqual(readdirSync(originalsDirectory).sort(), [recentId, 'notes.txt'].sort())
})
