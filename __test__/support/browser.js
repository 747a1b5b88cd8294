// Drives the real web app of either harness in headless Chromium.
import assert from 'node:assert/strict'
import { existsSync, mkdirSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium } from 'playwright-core'
import { HOST, IS_RC8, isHostAtLeast } from './harness.js'

const EXECUTABLE_NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'chrome.exe']
const HAS_SETTINGS_TAB = !isHostAtLeast('0.2.2')
const LOCALES = { en: 'en-US', zh: 'zh-CN' }
const LAUNCH_FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--disable-background-networking',
  '--disable-component-update',
]

/** Runs `callback` with the Chromium at `CHROMIUM` or on PATH. Never downloads a browser. */
export async function withBrowser(callback) {
  const candidatePaths = EXECUTABLE_NAMES.flatMap((name) =>
    process.env.PATH.split(delimiter).map((directory) => join(directory, name)),
  )
  const executablePath = process.env.CHROMIUM ?? candidatePaths.find(existsSync)
  assert.ok(executablePath, 'this needs Chromium on PATH, or its path in CHROMIUM')
  const browser = await chromium.launch({ executablePath, args: LAUNCH_FLAGS })
  try {
    return await callback(browser)
  } finally {
    await browser.close()
  }
}

/** Saves a screenshot of `page` as `name` for visual review, if `OFFLOAD_SCREENSHOTS` names a directory. */
export async function saveScreenshot(page, name, options) {
  const directory = process.env.OFFLOAD_SCREENSHOTS
  if (!directory) return
  mkdirSync(directory, { recursive: true })
  await page.screenshot({ path: join(directory, `${HOST}-${name}.png`), animations: 'disabled', ...options })
}

/** A browser tab running the web app, with methods for user actions. */
export class AppTab {
  /** Uncaught errors and the console messages of the plugin's client. */
  errors = []

  /** Opens `web` in a new tab. Calls `prepare` with the page before the app loads. `options` go to Playwright. */
  static async open(browser, web, { language = 'en', theme = 'light', prepare, ...options } = {}) {
    const viewport = { width: 1280, height: 900 }
    const tab = new AppTab(
      await browser.newPage({ locale: LOCALES[language], colorScheme: theme, viewport, ...options }),
    )
    // The app of 0.2.1 does not connect, even to loopback, on a machine without a network.
    await tab.page.addInitScript(() => Object.defineProperty(Navigator.prototype, 'onLine', { get: () => true }))
    await prepare?.(tab.page)
    await tab.page.goto(web.url)
    await tab.page.getByRole('treeitem').first().waitFor()
    return tab
  }

  constructor(page) {
    this.page = page
    this.statusLine = page.locator('.offload-status > button')
    this.details = page.locator('.offload-details')
    this.marks = page.locator('.offload-mark')
    this.rows = page.locator('.offload-row > button:first-child')
    this.card = page.locator('.offload-card')
    page.setDefaultTimeout(60_000)
    page.on('pageerror', (error) => this.errors.push(error.message))
    page.on('console', (message) => /tool-offload:|slot entry/.test(message.text()) && this.errors.push(message.text()))
    // The app shows a welcome dialog in a new home directory.
    const notice = page.getByRole('dialog').getByRole('button', { name: /^(Continue|继续)$/ })
    page.addLocatorHandler(notice, () => notice.click())
  }

  /** Opens the conversation named `title` from the sidebar. */
  async showConversation(title) {
    const group = this.page.getByRole('treeitem').first()
    if ((await group.getAttribute('aria-expanded')) !== 'true') await group.click()
    await this.page.getByRole('treeitem').getByText(title, { exact: true }).click()
    await this.page.locator('[data-chat-flow-kind]').first().waitFor()
  }

  /** Reloads the page with `sessionId` as the last open conversation. After a restart the sidebar may lack titles. */
  async restore(sessionId) {
    await this.page.evaluate(
      (current) => localStorage.setItem('dsh.sessions.current', current),
      JSON.stringify({ sessionId }),
    )
    await this.page.reload()
    await this.page.locator('[data-chat-flow-kind]').first().waitFor()
  }

  /** Expands finished turns and their call groups, both of which 0.2.1 collapses. */
  async unfoldTurns() {
    const collapsedToggles = this.page.locator(
      ':is([data-chat-flow-kind=turn-process] button, [data-chat-group-key] > * > button)[aria-expanded=false]:visible',
    )
    while (!IS_RC8 && (await collapsedToggles.count()) > 0) {
      await collapsedToggles.first().click()
      await this.page.waitForTimeout(300)
    }
  }

  /** Expands each `run_code` row. 0.4 renders the nested calls only in an expanded row. */
  async expandPrograms() {
    for (const program of await this.page.locator('[data-program-call]').all()) {
      const toggle = program.locator('[aria-expanded]').first()
      if ((await toggle.getAttribute('aria-expanded')) === 'false') await toggle.click()
    }
  }

  /** Opens the list of subagents and returns the locator of the entry named `label`. */
  async findSubagent(label) {
    const toggle = this.page.getByRole('button', { name: /1 subagent|^Session panel$/ }).first()
    if ((await toggle.getAttribute('aria-expanded')) !== 'true') await toggle.click()
    const panelEntry = this.page.getByRole('region', { name: 'Subagents' }).getByRole('button', { name: label })
    return this.page.getByRole('treeitem', { name: label }).or(panelEntry).first()
  }

  async openDetails() {
    if (!(await this.details.isVisible())) await this.statusLine.click()
    await this.details.locator('footer').waitFor()
  }

  /** Clicks `trigger` and returns the text of the dialog that it opens. */
  async readDialogText(trigger) {
    await trigger.click()
    const text = await this.page.locator('.offload-seen').textContent()
    await this.page.keyboard.press('Escape')
    await this.page.locator('.offload-dialog').waitFor({ state: 'detached' })
    return text
  }

  /** Navigates to the settings card through the app's menus. */
  async openSettings() {
    if (HAS_SETTINGS_TAB) await this.#openSettingsTab()
    else await this.openPluginPage()
    await this.card.locator('form').waitFor()
  }

  /** Opens the plugin's own page, which rc.8 does not have. */
  async openPluginPage() {
    await this.page.getByRole('button', { name: /^(Plugins|插件)$/ }).click()
    await this.page
      .getByText(/^(Tool Offload|工具输出精简)$/)
      .first()
      .click()
  }

  async #openSettingsTab() {
    await this.page.getByRole('button', { name: /^(Settings|设置)$/ }).click()
    await this.page
      .getByRole('dialog')
      .getByRole('button', { name: /plugins|插件/i })
      .click()
    await this.page.getByRole('tab', { name: /^(Tool Offload|工具输出精简)$/ }).click()
  }
}
