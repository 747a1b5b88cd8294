// The web app after a failure of the config, a worker, the binary, or the plugin's client.
import assert from 'node:assert/strict'
import { renameSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { AppTab, saveScreenshot, withBrowser } from '../support/browser.js'
import { createMcpEntry } from '../support/harness.js'
import { BINARY, installWebProfile, MANIFEST } from '../support/install.js'
import { callDeferredTool, lookUpTools } from '../support/lean.js'
import { readLargeFile, SOURCE, TASK, WORKER_CONFIG } from '../support/offload.js'
import { generateCode } from '../support/scripted.js'
import { waitUntil, withWeb } from '../support/web.js'

const FILE_NAMES = ['one', 'two', 'three']
const sandbox = await installWebProfile({
  'big.js': SOURCE,
  ...Object.fromEntries(FILE_NAMES.map((name) => [`${name}.js`, generateCode(name, 600)])),
})

/** Runs one turn with `options`, then calls `callback` with a function that opens the conversation in a tab. */
const runAfterTurn = (options, callback) =>
  withBrowser((browser) =>
    withWeb(sandbox, options, async (web) => {
      const id = await web.open('standard')
      await web.say(id, TASK)
      const openTab = async (options) => {
        const tab = await AppTab.open(browser, web, options)
        await tab.restore(id)
        return tab
      }
      await callback(openTab, web, id)
    }),
  )

/**
 * Writes `patch` for a running harness and waits for `expectedLocator`. The file watcher of 0.1 drops a change within
 * 50 ms of another, including the truncation by the same write, so the write is retried.
 */
const reconfigure = (patch, expectedLocator) =>
  waitUntil(() => {
    sandbox.configure(patch)
    return expectedLocator.waitFor({ timeout: 10_000 }).then(
      () => true,
      () => false,
    )
  })

test('an invalid config of either entry shows its error until the file is corrected', () => {
  sandbox.configure({ 'dsh-tool-offload': { fold: { enabeld: false } }, 'lean-mode': { level: '<b>tiny</b>' } })
  return runAfterTurn({}, async (openTab) => {
    const tab = await openTab()
    await tab.statusLine
      .getByText(/^Results are not shrunk\. .*fold\.enabeld is false, but there is no such key/)
      .waitFor()
    await tab.openDetails()
    await tab.details.getByText(/^Tool schemas are not shortened\. .*level is '<b>tiny<\/b>', but it must be/).waitFor()
    assert.equal(await tab.details.getByRole('switch').isDisabled(), true)
    await saveScreenshot(tab.page, 'typo')
    await tab.details.getByRole('button', { name: 'Settings' }).click()
    await tab.card.getByText(`Correct it in ${sandbox.patchFile}`).first().waitFor()
    await saveScreenshot(tab.page, 'typo-settings')

    await reconfigure(
      { 'lean-mode': { levl: 'auto' } },
      tab.statusLine.getByText(/^Tool schemas are not shortened\. .*levl/),
    )
    await reconfigure({}, tab.statusLine.getByText(/ USD /))
  })
})

test('the status line shows a paused worker and its error', () => {
  sandbox.configure({ 'dsh-tool-offload': WORKER_CONFIG })
  return runAfterTurn(
    { steps: FILE_NAMES.map((name) => readLargeFile(`${name}.js`)), worker: { status: 400 } },
    async (openTab) => {
      const tab = await openTab({ theme: 'dark' })
      await tab.statusLine.getByText(/^The worker deepseek\S+ is paused until \d\d:\d\d: .*scripted failure/).waitFor()
      await tab.openDetails()
      await tab.details.getByText('3 attempts failed').waitFor()
      await saveScreenshot(tab.page, 'paused')
    },
  )
})

test('the status line shows the error of a binary that fails to load', async (t) => {
  sandbox.configure({})
  const binary = join(sandbox.home, 'profiles', 'web', 'node_modules', MANIFEST.name, BINARY)
  renameSync(binary, `${binary}.away`)
  t.after(() => renameSync(`${binary}.away`, binary))
  await runAfterTurn({}, async (openTab) => {
    await (await openTab()).statusLine.getByText(/^Tool Offload is not running: .*no binary/).waitFor()
  })
})

test("an error in the plugin's client does not break the page", (t) => {
  sandbox.configure({ 'dsh-tool-offload': { strategy: 'extract' }, 'lean-mode': { level: 'deferred' } })
  const steps = [
    readLargeFile(),
    lookUpTools('echo'),
    callDeferredTool('echo', { message: 'hello' }),
    { text: 'It rounds down.' },
  ]
  return runAfterTurn({ steps, rows: [createMcpEntry('everything')] }, async (openTab) => {
    /** Returns a page hook that inserts `statement` after `anchorPattern` in the client script. */
    const createFaultInjector = (anchorPattern, statement) => (page) =>
      page.route('**/plugins/**', async (route) => {
        if (route.request().resourceType() !== 'script') return route.continue()
        const response = await route.fetch()
        await route.fulfill({ response, body: (await response.text()).replace(anchorPattern, `$&;${statement};`) })
      })
    const THROW_STATEMENT = 'throw new Error("a simulated fault")'
    const faults = {
      'while loading the module': createFaultInjector(
        /factory\(require\) \{ const module = \{\}; try \{/,
        THROW_STATEMENT,
      ),
      'while starting': createFaultInjector(/function registerComponents\(app\) \{/, THROW_STATEMENT),
      'while rendering': createFaultInjector(/function useMessages\(\) \{/, THROW_STATEMENT),
      'on a malformed status response': (page) =>
        page.route('**/tool-offload/status', (route) => {
          const value = { value: { problems: null, cutsVersion: '' } }
          const { rpcId } = route.request().postDataJSON()
          return route.fulfill({ json: { type: 'server-response', rpcId, result: { ok: true, value } } })
        }),
    }
    for (const [scenarioName, prepare] of Object.entries(faults)) {
      await t.test(scenarioName, async () => {
        const tab = await openTab({ prepare })
        await waitUntil(() => tab.errors.some((error) => error.includes('tool-offload:')))
        await tab.page.getByText('It rounds down.').waitFor()
        await tab.unfoldTurns()
        const calls = await tab.page.locator('[data-chat-call-id]').allInnerTexts()
        assert.match(calls.join('\n'), /big\.js.*(lean_search|Find tools).*(lean_call|echo)/s)
        assert.equal(await tab.page.locator('[data-slot-error]').count(), 0)
        await tab.page.getByRole('textbox').last().fill('Still here')
        await tab.page.getByRole('button', { name: 'Send message', disabled: false }).waitFor()
        await tab.page.close()
      })
    }
  })
})
