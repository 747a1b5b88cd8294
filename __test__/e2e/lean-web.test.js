// The Lean mode preset in the real web profile.
import assert from 'node:assert/strict'
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { before, describe, test } from 'node:test'
import { createLeanEntry, IS_RC8, Sandbox } from '../support/harness.js'
import { getToolNames } from '../support/lean.js'
import { callTool } from '../support/model.js'
import { waitUntil, withWeb } from '../support/web.js'

const DESCRIPTION = 'The standard preset. With dsh-tool-offload installed, every tool is declared in a short form.'

const getToolsLength = ({ tools }) => JSON.stringify(tools).length

/** Waits for Lean mode in the preset menu. On rc.8 the first boot adds it shortly after the page is served. */
const waitForMenuEntry = (web) =>
  waitUntil(async () =>
    (await web.listPresets()).find(({ id, description }) => id === 'lean' && description === DESCRIPTION),
  )

describe('Lean mode', () => {
  const sandbox = new Sandbox()
  const profile = join(sandbox.home, 'profiles', 'web')
  const readPatch = () => readFileSync(join(profile, 'cordis.patch.yml'), 'utf8')
  const observed = {}
  let leanId

  /** Opens a conversation with `initialPreset`, selects each of `presets` in order, and returns its first request. */
  async function sendFirstRequest(web, initialPreset, ...presets) {
    const id = await web.open(initialPreset)
    for (const preset of presets) await web.selectPreset(id, preset)
    return { id, ...(await web.say(id, 'Go.')) }
  }

  before(async () => {
    await withWeb(sandbox, { rows: [createLeanEntry()] }, async (web) => {
      observed.entry = await waitForMenuEntry(web)
      observed.standard = await sendFirstRequest(web, 'standard')
      observed.unusedPatch = readPatch()
      observed.chosen = await sendFirstRequest(web, 'standard', 'lean')
      observed.started = await sendFirstRequest(web, 'lean')
      observed.left = await sendFirstRequest(web, 'lean', 'standard')
      observed.chosenAgain = await sendFirstRequest(web, 'standard', 'lean', 'cordis', 'lean')
      observed.output = web.output
      leanId = observed.chosen.id
    })
  })

  test('is listed in the preset menu without a warning', () => {
    assert.equal(observed.entry.name, 'Lean mode')
    assert.doesNotMatch(observed.output, /lean-mode|warning/)
  })

  test('declares the tools of Standard in short form, whether selected at creation or later', () => {
    assert.ok(getToolNames(observed.standard).includes('subagent'))
    for (const request of [observed.chosen, observed.started, observed.chosenAgain]) {
      assert.deepEqual(getToolNames(request), getToolNames(observed.standard))
      assert.ok(getToolsLength(request) < 0.7 * getToolsLength(observed.standard))
    }
    assert.deepEqual(observed.left.tools, observed.standard.tools)
  })

  test('does not modify the profile patch before its first use', () => {
    assert.doesNotMatch(observed.unusedPatch, /lean/)
  })

  test('still shrinks schemas after a restart, including those of subagents', async () => {
    const patch = readPatch()
    const steps = [{ text: 'done' }, callTool('subagent', { description: 'Help', prompt: 'Help out.' })]
    await withWeb(sandbox, { rows: [createLeanEntry()], steps }, async (web) => {
      assert.deepEqual((await web.say(leanId, 'Again.')).tools, observed.chosen.tools)
      await web.say(await web.open('lean'), 'Delegate.')
      const child = await waitUntil(() =>
        web.requests.find(({ users }) => users.some((text) => text.includes('Help out.'))),
      )
      assert.ok(getToolsLength(child) < 0.7 * getToolsLength(observed.standard))
      assert.doesNotMatch(web.output, /lean-mode|warning/)
    })
    assert.equal(readPatch(), patch)
  })

  for (const [state, rows] of Object.entries({ removed: [], off: [{ ...createLeanEntry(), disabled: true }] })) {
    test(`falls back to Standard when the entry is ${state}`, async () => {
      await withWeb(sandbox, { rows }, async (web) => {
        const request = await web.say(leanId, 'And again.')
        assert.deepEqual([request.users[0], request.tools], ['Go.', observed.standard.tools])
        assert.deepEqual((await sendFirstRequest(web, 'standard', 'lean')).tools, observed.standard.tools)
      })
    })
  }

  test('does not prevent the harness from starting after its generated files are deleted', async () => {
    const generatedPath = IS_RC8 ? join(sandbox.home, '.agent-presets') : join(profile, 'lean-mode-preset.mjs')
    assert.ok(existsSync(generatedPath))
    rmSync(generatedPath, { recursive: true })
    assert.deepEqual((await withWeb(sandbox, {}, (web) => sendFirstRequest(web))).tools, observed.standard.tools)
  })
})

test("a duplicate of Lean mode shrinks schemas, and the user's patch entries are preserved", async () => {
  const sandbox = new Sandbox()
  const patchFile = join(sandbox.home, 'profiles', 'web', 'cordis.patch.yml')
  const userPatch = '# Mine.\n- id: message-feedback # Not wanted.\n  disabled: !!js 1 > 0\n'
  await sandbox.runDsh(['--profile', 'web', '--dump-config'])
  mkdirSync(join(patchFile, '..'), { recursive: true })
  writeFileSync(patchFile, userPatch)
  // 0.2.1 has no button to duplicate a preset, so the user adds an entry.
  const plugins = [{ id: 'tool-fs', name: '@deepseek-ai/dsh-tool-fs' }]
  const duplicate = {
    id: 'mine',
    name: '@deepseek-ai/dsh-agent-preset',
    config: { id: 'mine', description: DESCRIPTION, plugins },
  }
  await withWeb(
    sandbox,
    { rows: [createLeanEntry({ level: 'compact' }), ...(IS_RC8 ? [] : [duplicate])] },
    async (web) => {
      await waitForMenuEntry(web)
      const leanRequest = await web.say(await web.open('lean'), 'Go.')
      if (IS_RC8) await web.call('agentPreset.copy', { from: 'lean', agentPreset: 'mine', name: 'Mine' })
      const copyRequest = await web.say(await web.open('mine'), 'Go.')
      const [leanDeclaration, copyDeclaration] = [leanRequest, copyRequest].map(({ tools }) =>
        tools.find(({ name }) => name === 'edit'),
      )
      assert.ok(leanDeclaration)
      assert.deepEqual(copyDeclaration, leanDeclaration)
    },
  )
  assert.ok(readFileSync(patchFile, 'utf8').startsWith(userPatch))
})

test("Lean mode copies the host's own default preset, also when Lean mode is the user's default", async () => {
  const sandbox = new Sandbox()
  const listTools = (options) =>
    withWeb(sandbox, { rows: [createLeanEntry()], keepsDefaultPreset: true, ...options }, async (web) => {
      await waitForMenuEntry(web)
      const { id: defaultId } = (await web.listPresets()).find(({ isDefault }) => isDefault)
      const defaultNames = getToolNames(await web.say(await web.open(), 'Go.'))
      return { defaultId, defaultNames, leanNames: getToolNames(await web.say(await web.open('lean'), 'Go.')) }
    })
  const baseline = await listTools()
  assert.deepEqual(baseline.leanNames, baseline.defaultNames)

  const codeModeId = IS_RC8 ? 'code' : 'ptc'
  const setDefault = (config) => ({ patch: [{ id: IS_RC8 ? 'agent-presets' : 'agent-preset-registry', config }] })
  assert.deepEqual((await listTools(setDefault({ default: codeModeId }))).leanNames, ['run_code'])
  if (IS_RC8) return
  const chosen = await listTools(setDefault({ default: baseline.defaultId, selectedDefault: 'lean' }))
  assert.deepEqual([chosen.defaultId, chosen.leanNames], ['lean', baseline.defaultNames])
})
