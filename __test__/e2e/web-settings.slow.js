// The settings card, in a real browser, with the plugin installed from its tarball.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { appendLines } from '../../dist/runtime/telemetry/ledger.js'
import { AppTab, saveScreenshot, withBrowser } from '../support/browser.js'
import { runCliJson } from '../support/cli.js'
import { createMcpEntry, IS_RC8 } from '../support/harness.js'
import { installWebProfile } from '../support/install.js'
import { getToolNames } from '../support/lean.js'
import { buildMonthLedger } from '../support/ledger.js'
import { readLargeFile, SOURCE, TASK } from '../support/offload.js'
import { waitUntil, withWeb } from '../support/web.js'

const USER_PATCH = `# My profile.
- id: dsh-tool-offload
  config:
    # Never a second model, for now.
    strategy: extract # or auto
    keep: !!js 1 / 5
    fold:
      keepSteps: 30 # more than usual
- id: lean-mode
  config:
    level: deferred
`

const sandbox = await installWebProfile({ 'big.js': SOURCE })
const rows = [createMcpEntry('everything'), createMcpEntry('memory')]
/** Returns the profile patch without the entry in which 0.2.1 records that its welcome dialog was dismissed. */
const readPatch = () => readFileSync(sandbox.patchFile, 'utf8').replace(/^- id: ui-settings-general\n.*/ms, '')

async function saveSettings({ card }) {
  await card.getByRole('button', { name: 'Save' }).click()
  await card.getByText('Saved, and in use from the next step.').waitFor()
  await card.getByRole('button', { name: 'Save', disabled: true }).waitFor()
}

test('the settings card', async (t) => {
  sandbox.configure(USER_PATCH)
  appendLines(join(sandbox.home, 'tool-offload'), buildMonthLedger())
  const steps = ({ results }) => (results.length === 0 ? readLargeFile() : undefined)

  await withBrowser((browser) =>
    withWeb(sandbox, { rows, steps }, async (web) => {
      const runTurn = async () => web.say(await web.open('standard'), TASK)
      const id = await web.setTitle(await web.open('standard'), 'Refunds')
      const firstRequest = await web.say(id, TASK)
      const tab = await AppTab.open(browser, web)
      const { card, page } = tab
      const getSwitch = (name) => card.getByRole('switch', { name, exact: true })
      await tab.openSettings()

      await t.test('shows the totals of the report, and a column for each day', async () => {
        const { total, days } = runCliJson(sandbox, ['report'], { env: { TZ: process.env.TZ } })
        const expectedSummary = `${Math.round(100 * total.shareSaved)}% cheaper: an estimated ${total.net.cost.toPrecision(3)} USD saved`
        assert.equal(await card.locator('.offload-verdict').textContent(), expectedSummary)
        assert.equal(await card.locator('.offload-chart rect').count(), days.length)
      })

      await t.test("shows the user's config, the app's models and the connected servers", async () => {
        const worker = card.getByLabel('Worker model')
        assert.equal(await worker.locator('option:checked').textContent(), 'No worker')
        assert.match((await worker.locator('optgroup option').allTextContents()).join(), /Flash.*Pro/i)
        for (const server of ['everything', 'memory']) assert.equal(await getSwitch(server).isChecked(), false)
        assert.equal(await card.getByRole('button', { name: 'Save' }).isDisabled(), true)
      })

      await t.test("shows the entry's validation error for an invalid value, and writes nothing", async () => {
        await getSwitch('Fold old steps').click()
        const { y, height } = await card.getByRole('button', { name: 'Save' }).boundingBox()
        assert.ok(y + height < page.viewportSize().height)
        await saveScreenshot(page, 'settings-unsaved')
        await card.getByLabel('Input', { exact: true }).fill('0,28')
        await card.getByRole('button', { name: 'Save' }).click()
        await card.getByText("Not saved: prices.input is '0,28', but it must be a number").waitFor()
        await card.getByLabel('Input', { exact: true }).fill('')
        await card.getByLabel('Pinned tools').fill('mcp__[')
        await page.keyboard.press('Enter')
        await card.getByRole('button', { name: 'Save' }).click()
        await card.getByText(/Not saved: pin\.0 is 'mcp__\[', but it must be a tool name or a glob/).waitFor()
        assert.equal(readPatch(), USER_PATCH)
        await card.getByRole('button', { name: 'Discard' }).click()
        assert.equal(await getSwitch('Fold old steps').isChecked(), true)
      })

      await t.test(
        "saves both entries, keeps the user's keys and comments, and applies without a restart",
        async () => {
          await getSwitch('Fold old steps').click()
          await getSwitch('memory').click()
          await card.getByLabel('Worker model').selectOption({ index: 2 })
          await card.getByLabel('Pinned tools').fill('mcp__memory__read_*')
          await page.keyboard.press('Enter')
          await card.getByLabel('Currency').fill('CNY')
          await card.getByText(/^The currency and the other prices count only once/).waitFor()
          await card.getByLabel('Input', { exact: true }).fill('２。５')
          await saveSettings(tab)
          const { provider, model } = JSON.parse(await card.getByLabel('Worker model').inputValue())
          const allow = /allow: \[read, .*, mcp__memory__\*\]/.exec(readPatch())?.[0]
          const addedYaml = `      enabled: false
    workers:
      default:
        provider: ${provider}
        model: ${model}
    routing:
      ${allow}
    prices:
      currency: CNY
      input: 2.5
`
          const expected = USER_PATCH.replace('extract #', 'auto #').replace('usual\n', `usual\n${addedYaml}`)
          assert.equal(readPatch(), `${expected}    pin: [mcp__memory__read_*]\n`)
          await card.getByText(/an estimated [\d.]+ CNY saved/).waitFor()
          assert.equal(await getSwitch('memory').isChecked(), true)
          assert.ok(!getToolNames(firstRequest).includes('mcp__memory__read_graph'))
          assert.ok(getToolNames(await runTurn()).includes('mcp__memory__read_graph'))
        },
      )

      await t.test('disables and re-enables each entry, including in a conversation in progress', async () => {
        const toggleBothEntries = async () => {
          for (const name of ['Shrink results', 'Shorten schemas']) await getSwitch(name).click()
          await saveSettings(tab)
        }
        await card.getByLabel('Worker model').selectOption('No worker')
        await toggleBothEntries()
        const disabledRequest = await runTurn()
        assert.doesNotMatch(disabledRequest.last, /^\[excerpt/)
        for (const request of [disabledRequest, await web.say(id, 'Go on.')]) {
          assert.ok(
            getToolNames(request).includes('mcp__everything__echo') && !getToolNames(request).includes('lean_call'),
          )
        }
        await toggleBothEntries()
        const enabledRequest = await runTurn()
        assert.match(enabledRequest.last, /^\[excerpt/)
        assert.ok(getToolNames(enabledRequest).includes('lean_call'))
        assert.doesNotMatch(web.output, /^(dsh-tool-offload|lean-mode):/m)
      })

      await t.test('opens from the status line, and from the plugin page on hosts that have one', async () => {
        await page.keyboard.press('Escape')
        await tab.showConversation('Refunds')
        await tab.statusLine.getByText(/CNY saved/).waitFor()
        await tab.openDetails()
        await tab.details.getByRole('button', { name: 'Settings' }).click()
        await card.getByLabel('Currency').click()
        await page.keyboard.type('!')
        assert.equal(await card.getByLabel('Currency').inputValue(), 'CNY!')
        await saveScreenshot(page, 'settings-dialog')
        await page.keyboard.press('Escape')
        if (IS_RC8) return
        await tab.openPluginPage()
        await card.getByText('mcp__memory__read_*', { exact: true }).waitFor()
        await saveScreenshot(page, 'settings-page')
      })

      await t.test('renders in both languages and themes, and applies a language change immediately', async () => {
        for (const [language, theme] of [
          ['en', 'light'],
          ['en', 'dark'],
          ['zh', 'light'],
          ['zh', 'dark'],
        ]) {
          const otherTab = await AppTab.open(browser, web, { language, theme })
          await otherTab.openSettings()
          await otherTab.card.getByText(language === 'zh' ? '累计节省' : 'Savings so far').waitFor()
          await saveScreenshot(otherTab.page, `settings-${language}-${theme}`)
          await otherTab.card.locator('footer').scrollIntoViewIfNeeded()
          await saveScreenshot(otherTab.page, `settings-end-${language}-${theme}`)
          await otherTab.page.close()
        }
        await tab.restore(id)
        await page.getByRole('button', { name: 'Settings', exact: true }).click()
        await page
          .getByRole('dialog')
          .getByRole('button', { name: /English/ })
          .click()
        await page.getByRole('menuitem', { name: /中文/ }).click()
        await waitUntil(async () => /节省/.test(await tab.statusLine.textContent()))
      })
      assert.deepEqual(tab.errors, [])
    }),
  )
})
