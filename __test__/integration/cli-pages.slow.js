// Tests the HTML pages of `report` and `estimate` in a real browser.
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { saveScreenshot, withBrowser } from '../support/browser.js'
import { runCliJson, writeHomeFile } from '../support/cli.js'
import { Sandbox } from '../support/harness.js'
import { buildLedgerEntries, buildMonthLedger, toJsonLines } from '../support/ledger.js'
import { buildReadEvents, createSandboxWithLogs, serializeLog, TOOLS } from '../support/logs.js'

const YEAR_MS = 365 * 86_400_000

function createLedgerSandbox(lines) {
  const sandbox = new Sandbox()
  writeHomeFile(sandbox, 'tool-offload/ledger.jsonl', lines)
  return sandbox
}

const buildLedgerLines = (overrides) =>
  toJsonLines(buildLedgerEntries('session-1', Date.now(), 150).map((entry) => ({ ...entry, ...overrides })))

/** Maps each test case to its subcommand and the sandbox to run it in. */
const PAGE_CASES = {
  month: ['report', createLedgerSandbox(buildMonthLedger())],
  'tiny-loss': [
    'report',
    createLedgerSandbox(buildLedgerLines({ contextSaved: -70, postings: [['overhead', '', 0, -1, 0, 0]] })),
  ],
  'no-prices': [
    'report',
    createLedgerSandbox(
      buildLedgerLines({
        model: { provider: 'other', name: 'any' },
        inputTokens: 9e7,
        postings: [['results', '工具'.repeat(90), 3e7, 0, 0, 0]],
      }),
    ),
  ],
  years: [
    'report',
    createLedgerSandbox(toJsonLines(buildLedgerEntries('old', Date.now() - 3 * YEAR_MS, 90)) + buildMonthLedger()),
  ],
  'no-ledger': ['report', new Sandbox()],
  estimate: [
    'estimate',
    createSandboxWithLogs({
      'a/session.v4.jsonl': serializeLog(buildReadEvents(160, { tools: TOOLS })),
      'b/session.jsonl': '',
    }),
  ],
  'no-logs': ['estimate', createSandboxWithLogs({ 'b/session.jsonl': '' })],
}

/** Returns each text that overflows its card or the viewport, is too small, or overlaps another. Runs in the page. */
function findUnreadableTexts() {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT)
  const boxes = []
  while (walker.nextNode()) {
    const node = walker.currentNode
    const range = document.createRange()
    range.selectNode(node)
    if (node.data.trim()) boxes.push(...[...range.getClientRects()].map((box) => ({ node, box })))
  }
  const hasOverlap = (first, second) =>
    Math.min(first.right, second.right) - Math.max(first.left, second.left) > 1 &&
    Math.min(first.bottom, second.bottom) - Math.max(first.top, second.top) > 4
  return boxes
    .filter(({ node, box }) => {
      const cardRect = node.parentElement.closest('header, section, footer').getBoundingClientRect()
      const isOutside = box.left < Math.max(0, cardRect.left) || box.right > Math.min(innerWidth, cardRect.right)
      return isOutside || box.height < 11 || boxes.some((other) => other.node !== node && hasOverlap(box, other.box))
    })
    .map(({ node }) => node.data)
}

test('every page is readable at viewport widths 390 and 1280, in the light and dark themes', (t) =>
  withBrowser(async (browser) => {
    const page = await browser.newPage()
    for (const [name, [command, sandbox]] of Object.entries(PAGE_CASES)) {
      await t.test(name, async () => {
        runCliJson(sandbox, [command, '--html', 'page.html'])
        await page.goto(pathToFileURL(join(sandbox.project, 'page.html')).href)
        const backgroundColors = new Set()
        for (const width of [390, 1280]) {
          for (const colorScheme of ['light', 'dark']) {
            await Promise.all([page.setViewportSize({ width, height: 800 }), page.emulateMedia({ colorScheme })])
            await saveScreenshot(page, `page-${name}-${width}-${colorScheme}`, { fullPage: true })
            assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width)
            assert.deepEqual(await page.evaluate(findUnreadableTexts), [])
            backgroundColors.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor))
          }
        }
        assert.equal(backgroundColors.size, 2)
        for (const barValue of await page.locator('.bars b').allTextContents()) assert.match(barValue, /^[0.,]*[1-9]/)
      })
    }
  }))
