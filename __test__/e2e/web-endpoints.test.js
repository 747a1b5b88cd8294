// The web app's endpoints, without a browser.
import assert from 'node:assert/strict'
import { readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { runCliJson, writeHomeFile } from '../support/cli.js'
import { createLeanEntry, createOffloadEntry, IS_RC8, Sandbox } from '../support/harness.js'
import { callTool } from '../support/model.js'
import { createRecallStep, readLargeFile, SOURCE, TASK } from '../support/offload.js'
import { waitUntil, withWeb } from '../support/web.js'

const [READ_CHANNEL, SETTINGS_CHANNEL] = ['tool-offload', 'tool-offload-settings']
const PATCH_PATH = 'profiles/web/cordis.patch.yml'

/** Returns a sandbox whose profile patch inserts both entries by path, with `config` for the offload entry. */
async function createSandboxWithEntries(config) {
  const sandbox = new Sandbox({ 'big.js': SOURCE })
  await sandbox.runDsh(['--profile', 'web', '--dump-config'])
  writeHomeFile(sandbox, PATCH_PATH, JSON.stringify([{ insert: [createOffloadEntry(config), createLeanEntry()] }]))
  return sandbox
}

test('status, history, stats() and the report return the same totals', async () => {
  const sandbox = await createSandboxWithEntries({ strategy: 'extract' })
  const printStats = sandbox.createPluginEntry((ctx) => {
    ctx.on('session/event', (_, { type }) => {
      if (type === 'command/run') console.log(`stats: ${JSON.stringify(ctx.get('toolOffload').stats().bill)}`)
    })
  })
  const steps = [
    readLargeFile(),
    createRecallStep({ lines: '1-40' }),
    { text: 'Found.' },
    callTool('glob', { pattern: '*' }),
  ]
  await withWeb(sandbox, { rows: [printStats], steps }, async (web) => {
    const session = await web.open('standard')
    const fetchMetrics = async () => (await web.callEndpoint(READ_CHANNEL, 'status', { session })).value.figures
    await web.say(session, TASK)
    assert.equal((await fetchMetrics()).total.counts.requests, 3)
    await web.say(session, 'Go on.')

    const { total, unit } = await fetchMetrics()
    const report = runCliJson(sandbox, ['report'])
    assert.ok(total.net.cost > 0 && total.recalls.cost > 0)
    assert.deepEqual({ total, unit }, { total: { ...report.total, start: total.start }, unit: report.unit })
    assert.deepEqual((await web.callEndpoint(SETTINGS_CHANNEL, 'history', {})).value.total, report.total)
    await web.call(
      'commands/execute',
      IS_RC8
        ? { args: { agentId: session, line: '/offload', images: [] } }
        : { agentId: session, line: '/offload', submittedAttachments: [] },
    )
    const stats = JSON.parse(await waitUntil(() => /^stats: (.*)\n/m.exec(web.output)?.[1]))
    assert.deepEqual([stats.net, stats.billed, stats.shareSaved], [total.net, total.billed, total.shareSaved])
  })
})

test('with telemetry disabled, status returns metrics and history returns null', async () => {
  const sandbox = await createSandboxWithEntries({ strategy: 'extract', telemetry: { enabled: false } })
  await withWeb(sandbox, { steps: [readLargeFile()] }, async (web) => {
    const session = await web.open('standard')
    await web.say(session, TASK)
    assert.equal((await web.callEndpoint(READ_CHANNEL, 'status', { session })).value.figures.total.counts.shrunk, 1)
    assert.deepEqual(await web.callEndpoint(SETTINGS_CHANNEL, 'history', {}), { value: null })
  })
})

test("the endpoints enforce the app's access control and reject invalid requests", async () => {
  const sandbox = await createSandboxWithEntries({})
  const patch = [{ id: 'connection', config: { trustedHosts: ['lan.test'] } }]
  await withWeb(sandbox, { patch }, async (web) => {
    const session = await web.open('standard')
    await web.say(session, TASK)
    const initialPatch = readFileSync(join(sandbox.home, PATCH_PATH), 'utf8')
    const getRefusalCodes = async (headers) => [
      (await web.callEndpoint(READ_CHANNEL, 'status', { session }, headers)).refused,
      (await web.callEndpoint(SETTINGS_CHANNEL, 'save', { enabled: false }, headers)).refused,
    ]
    assert.deepEqual(await getRefusalCodes({ origin: 'http://other.test' }), [403, 403])
    assert.deepEqual(await getRefusalCodes({ host: 'other.test' }), [403, 403])
    // On 0.1 a trusted host may read conversations, as in the app, but not the settings. Later hosts require a login.
    if (IS_RC8) assert.deepEqual(await getRefusalCodes({ host: 'lan.test' }), [undefined, 403])
    else assert.deepEqual(await getRefusalCodes({ cookie: '' }), [401, 401])
    assert.ok((await web.callEndpoint(READ_CHANNEL, 'save', { enabled: false })).refused)

    assert.match((await web.callEndpoint(READ_CHANNEL, 'status', { session: 'gone' })).fault, /no such conversation/)
    assert.match((await web.callEndpoint(READ_CHANNEL, 'status', {})).fault, /session/)
    assert.match((await web.callEndpoint(READ_CHANNEL, 'seen', { session, seq: 1 })).fault, /nothing was left out/)
    assert.match((await web.callEndpoint(SETTINGS_CHANNEL, 'save', { store: { root: 'x' } })).fault, /store/)
    assert.equal(readFileSync(join(sandbox.home, PATCH_PATH), 'utf8'), initialPatch)
  })
})

test('save writes to the effective patch layer, and rejects an overridden key, a !!js key and invalid YAML', async () => {
  const sandbox = await createSandboxWithEntries({ keep: 0.3 })
  const readHomeFile = (path) => readFileSync(join(sandbox.home, path), 'utf8')
  const homePatch = '- id: dsh-tool-offload\n  config:\n    fold:\n      enabled: !!js 1 < 2\n'
  writeHomeFile(sandbox, 'cordis.patch.yml', homePatch)
  await withWeb(sandbox, { patch: [{ id: 'lean-mode', config: { level: 'compact' } }] }, async (web) => {
    const saveSettings = (changes) => web.callEndpoint(SETTINGS_CHANNEL, 'save', changes)
    const fetchSettings = async () => (await web.callEndpoint(SETTINGS_CHANNEL, 'settings', {})).value
    const profilePatch = readHomeFile(PATCH_PATH)
    assert.deepEqual((await fetchSettings()).rows['lean-mode'].lock, { kind: 'overlaid' })
    assert.match((await saveSettings({ repeats: false, pin: ['a'] })).fault, /lean-mode cannot be changed from here/)
    assert.match((await saveSettings({ fold: false })).fault, /fold\.enabled is a !!js expression/)
    assert.equal(readHomeFile('cordis.patch.yml'), homePatch)

    const saveResults = await Promise.all([saveSettings({ repeats: false }), saveSettings({ prices: { input: 2 } })])
    assert.deepEqual(saveResults, Array(2).fill({ value: { isLive: true } }))
    const { choices } = await fetchSettings()
    assert.deepEqual([choices.repeats, choices.prices.input, choices.fold], [false, 2, true])
    assert.equal(readHomeFile(PATCH_PATH), profilePatch)

    writeHomeFile(sandbox, 'cordis.patch.yml', '- id: [')
    assert.match((await saveSettings({ repeats: true })).fault, /not valid YAML/)
    rmSync(join(sandbox.home, 'cordis.patch.yml'))
    await waitUntil(async () => (await fetchSettings()).choices.repeats)
    assert.deepEqual(await saveSettings({ fold: false }), { value: { isLive: true } })
    assert.match(readHomeFile(PATCH_PATH), /keep"?: ?0\.3.*fold.*false/s)
  })
})
