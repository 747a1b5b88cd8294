// The web app's conversation view, in a real browser, with the plugin installed from its tarball.
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { test } from 'node:test'
import { AppTab, saveScreenshot, withBrowser } from '../support/browser.js'
import { runCliJson } from '../support/cli.js'
import { createMcpEntry, IS_RC8 } from '../support/harness.js'
import { installWebProfile } from '../support/install.js'
import { callDeferredTool, lookUpTools } from '../support/lean.js'
import { callTool } from '../support/model.js'
import { createRecallStep, EARLY_FOLD_CONFIG, getFoldRecords, readLargeFile, SOURCE, TASK } from '../support/offload.js'
import { generateCode } from '../support/scripted.js'
import { waitUntil, withWeb } from '../support/web.js'

const MARKUP = '<img src=x onerror="window.wasRun = true"><script>window.wasRun = true</script>'
const SQL = '-- Tidy up\nDELETE FROM orders'
const SMALL_FILES = Array.from({ length: 14 }, (_, index) => `f${index}`)
const FILES = {
  'big.js': SOURCE.replace('computeRefund(order) {', `computeRefund(order) { // ${MARKUP}`),
  'third.js': generateCode('third', 900).replace('thirdPart9(', 'computeRefund('),
  'other.js': generateCode('other', 900).replace('otherPart70', 'computeRefund'),
  ...Object.fromEntries(SMALL_FILES.map((name) => [`${name}.js`, generateCode(name, 60)])),
}
const TEST_COMMAND = 'for i in $(seq 150); do echo "test module_$i::handles_input ... ok"; done; cat count'

const sandbox = await installWebProfile(FILES)
const getExcerpts = ({ results }) => results.filter((text) => text.startsWith('[excerpt id='))
const collapseWhitespace = (text) => text.replace(/\s+/g, ' ').trim()

/** Waits for `expectedCount` marks in `tab`, and returns the text of each mark's dialog. */
async function readMarkDialogs(tab, expectedCount) {
  await waitUntil(async () => (await tab.marks.count()) === expectedCount)
  await tab.unfoldTurns()
  const texts = []
  for (const mark of await tab.marks.all()) texts.push(await tab.readDialogText(mark))
  return texts
}

test('a conversation with excerpts, repeats, lookups and deferred calls', async (t) => {
  sandbox.configure({
    'dsh-tool-offload': { strategy: 'extract', routing: { allow: ['read', 'mcp__filesystem__*'] } },
    'lean-mode': { level: 'deferred' },
  })
  const rows = [createMcpEntry('everything'), createMcpEntry('filesystem', sandbox.project)]
  const buildRerunSteps = (count) => [
    callTool('write', { file_path: 'count', content: `${count} failed` }),
    callTool('bash', { command: TEST_COMMAND, description: 'Run the tests' }),
  ]
  const steps = [
    readLargeFile(),
    createRecallStep({ lines: '1-30' }),
    ...[2, 1].flatMap(buildRerunSteps),
    callDeferredTool('echo', { message: SQL }),
    callDeferredTool('echo', { message: SQL }),
    callDeferredTool('mcp__everything__echo', { message: MARKUP }),
    callTool('lean_search', { query: 'read a text file' }),
    lookUpTools('mcp__filesystem__read_text_file', 'mcp__everything__get-sum'),
    callDeferredTool('read_text_file', { path: '/nowhere' }),
    callDeferredTool('read_text_file', { path: join(sandbox.project, 'other.js') }),
    { text: 'It uses Math.floor.' },
  ]
  const firstBootState = {}

  await withBrowser(async (browser) => {
    await withWeb(sandbox, { rows, steps }, async (web) => {
      const id = await web.setTitle(await web.open('standard'), 'Refunds')
      const excerpts = getExcerpts(await web.say(id, TASK))
      const tab = await AppTab.open(browser, web)
      const { page } = tab
      Object.assign(firstBootState, { id, seen: excerpts })

      await t.test(
        'each shrunk result has a mark whose dialog shows the exact text that the model received',
        async () => {
          assert.equal(excerpts.length, 3)
          await tab.showConversation('Refunds')
          assert.deepEqual(await readMarkDialogs(tab, 3), excerpts)
          const labels = (await tab.marks.allTextContents()).map((label) => label.replace(/[\d,]+/g, 'N'))
          const [excerpt, repeat] = ['an excerpt', 'only what was new'].map(
            (description) => `The model saw ${description}: N of N tokens`,
          )
          assert.deepEqual(labels, [excerpt, repeat, excerpt])
          const markedRows = await page.locator('[data-chat-call-id]:has(.offload-mark)').allTextContents()
          assert.match(markedRows.join('\n'), /big\.js.*\n.*Run the tests.*\n.*read_text_file/)
        },
      )

      await t.test(
        "the plugin's call rows show the target tool, its argument, and the subject of a recall or lookup",
        async () => {
          await waitUntil(async () => (await tab.rows.filter({ hasText: /^(echo|read_text_file)/ }).count()) === 0)
          const lines = (await tab.rows.allTextContents()).map(collapseWhitespace)
          assert.match(lines[4], /^Find tools read a text file · found .*filesystem read_(text_)?file/)
          assert.deepEqual(lines.toSpliced(4, 1), [
            'Recall big.js · lines 1-30',
            'everything echo · -- Tidy up ↵ DELETE FROM orders Did not run',
            'everything echo · -- Tidy up ↵ DELETE FROM orders',
            `everything echo · ${MARKUP}`,
            'Find tools found filesystem read_text_file, everything get-sum',
            'filesystem read_text_file · /nowhere Failed',
            `filesystem read_text_file · ${join(sandbox.project, 'other.js')}`,
          ])
        },
      )

      await t.test('markup in a result or an argument is rendered as text', async () => {
        await tab.rows.nth(3).click()
        assert.equal(await page.locator('.offload-row dd').last().textContent(), `Echo: ${MARKUP}`)
        assert.ok(excerpts[0].includes(MARKUP))
        assert.equal(await page.evaluate(() => window.wasRun ?? document.querySelector('img[src=x]')), null)
      })

      await t.test('the status line, its details, /offload and the report show the same metrics', async () => {
        const { total } = runCliJson(sandbox, ['report'])
        const [savedCost, savedPercent] = [total.net.cost.toPrecision(3), Math.round(100 * total.shareSaved)]
        assert.ok(savedPercent > 10)
        const context = /^Context [\d.]+K instead of [\d.]+K$/
        const [costText, contextText] = (await tab.statusLine.textContent()).split(' · ')
        assert.equal(costText, `${savedPercent}% cheaper, ${savedCost} USD saved`)
        assert.match(contextText, context)

        await page.getByRole('textbox').last().fill('/offload ')
        await page.keyboard.press('Enter')
        const reply = page.locator('[data-chat-flow-kind=command]')
        await reply
          .getByText(/cheaper/)
          .first()
          .click()
        const commandOutput = await reply.textContent()
        await tab.openDetails()
        const details = await tab.details.textContent()
        const sentences = [/\d+% cheaper: .*? saved/, /The context has .*?\./, /Tools take .*?\./, /3 results .*?\./]
        for (const sentence of sentences) assert.equal(sentence.exec(details)[0], sentence.exec(commandOutput)[0])
      })

      await t.test('the details list the same three omissions, and an item opens its excerpt', async () => {
        await tab.details.getByText('What the model saw only in part (3)').click()
        assert.equal(
          await tab.readDialogText(tab.details.getByRole('button', { name: /^read · big\.js/ })),
          excerpts[0],
        )
      })

      await t.test('the status line and dialogs use the language and theme of the app', async () => {
        const backgroundColors = new Set()
        for (const language of ['en', 'zh']) {
          for (const theme of ['light', 'dark']) {
            const otherTab = await AppTab.open(browser, web, { language, theme })
            await otherTab.showConversation('Refunds')
            await otherTab.unfoldTurns()
            await otherTab.rows.nth(2).click()
            await saveScreenshot(otherTab.page, `chat-${language}-${theme}`)
            await otherTab.openDetails()
            await saveScreenshot(otherTab.page, `details-${language}-${theme}`)
            assert.match(
              await otherTab.statusLine.textContent(),
              language === 'zh' ? /^费用降低 \d+%，节省 [\d.]+ USD/ : /saved/,
            )
            backgroundColors.add(await otherTab.details.evaluate((panel) => getComputedStyle(panel).backgroundColor))
            await otherTab.page.keyboard.press('Escape')
            await otherTab.marks.first().click()
            await otherTab.page
              .getByRole('dialog', { name: /What the model saw|模型看到的内容/ })
              .locator('pre')
              .waitFor()
            await saveScreenshot(otherTab.page, `seen-${language}-${theme}`)
            assert.deepEqual(otherTab.errors, [])
            await otherTab.page.close()
          }
        }
        assert.equal(backgroundColors.size, 2)
      })

      await t.test('the status line and details fit a viewport of 390 pixels', async () => {
        await page.setViewportSize({ width: 390, height: 700 })
        await tab.openDetails()
        await saveScreenshot(page, 'phone')
        for (const locator of [tab.statusLine, tab.details]) {
          const { x, y, width } = await locator.boundingBox()
          assert.ok(x >= 0 && y >= 0 && x + width <= 390, `${x} ${y} ${width}`)
        }
        await page.setViewportSize({ width: 1280, height: 900 })
      })

      await t.test('the switch runs /offload off as a logged command', async () => {
        await tab.openDetails()
        await tab.details.getByRole('switch', { checked: true }).click()
        await tab.statusLine.getByText(/^Shrinking is off here/).waitFor()
        await page
          .locator('[data-chat-flow-kind=command]')
          .getByText(/are off for this conversation/)
          .waitFor()
        firstBootState.branch = await web.branch(id)
      })
      assert.deepEqual(tab.errors, [])
      await page.close()
    })

    const readOther = callTool('read', { file_path: 'other.js' }, 'Let me look at computeRefund.')
    await withWeb(sandbox, { rows, steps: [readOther, { text: 'Yes.' }, readLargeFile('third.js')] }, async (web) => {
      const tab = await AppTab.open(browser, web)

      await t.test('after a restart and in a branch the marks show the same texts', async () => {
        for (const id of [firstBootState.branch, firstBootState.id]) {
          await tab.restore(id)
          assert.deepEqual(await readMarkDialogs(tab, 3), firstBootState.seen)
        }
        assert.match(await tab.statusLine.textContent(), /^Shrinking is off here · \d+% cheaper/)
      })

      await t.test('the switch persists across a restart, and the page updates during the next turn', async () => {
        const initialStatus = await tab.statusLine.textContent()
        assert.doesNotMatch((await web.say(firstBootState.id, 'And in other.js?')).last, /^\[excerpt/)
        await waitUntil(async () => (await tab.statusLine.textContent()) !== initialStatus)
        await tab.openDetails()
        await tab.details.getByRole('switch', { checked: false }).click()
        await tab.statusLine.getByText(/^\d+% cheaper/).waitFor()
        await tab.page.keyboard.press('Escape')
        const { last } = await web.say(firstBootState.id, TASK)
        assert.deepEqual(await readMarkDialogs(tab, 4), [...firstBootState.seen, last])
      })
      assert.deepEqual(tab.errors, [])
    })
  })
})

test("a fold's checkpoint has a mark whose dialog shows the text that the model received", async () => {
  sandbox.configure({ 'dsh-tool-offload': EARLY_FOLD_CONFIG })
  const readSteps = SMALL_FILES.map((name) =>
    callTool('read', { file_path: `${name}.js` }, `Now *${name}* and <b>more</b>.`),
  )
  const buildRecallStep = (request) =>
    callTool('offload_recall', { id: /record id=(\w+)/.exec(getFoldRecords(request)[0])[1], lines: '1' })
  let records
  let branch

  await withBrowser(async (browser) => {
    await withWeb(sandbox, { steps: [...readSteps, buildRecallStep] }, async (web) => {
      const id = await web.setTitle(await web.open('standard'), 'Survey')
      const last = await web.say(id, 'Survey the files.')
      records = last.users.join('').match(/This is an automatically.*?<\/compacted-summary>/gs)
      assert.ok(records.length > 0)
      const tab = await AppTab.open(browser, web)
      await tab.showConversation('Survey')
      assert.deepEqual(await readMarkDialogs(tab, records.length), records)
      const [, first, end] = /of your steps (\d+)-(\d+)/.exec(records[0])
      assert.match(await tab.marks.first().textContent(), new RegExp(`^Steps ${first}–${end} folded`))
      assert.equal(collapseWhitespace(await tab.rows.textContent()), `Recall Steps ${first}–${end} · step 1`)
      await tab.marks.first().scrollIntoViewIfNeeded()
      await saveScreenshot(tab.page, 'fold')
      branch = await web.branch(id)
    })
    await withWeb(sandbox, {}, async (web) => {
      const tab = await AppTab.open(browser, web)
      await tab.restore(branch)
      assert.deepEqual(await readMarkDialogs(tab, records.length), records)
    })
  })
})

test("in Code Mode the program's row has the mark, and the calls inside it have none", async () => {
  sandbox.configure({ 'dsh-tool-offload': { strategy: 'extract' } })
  const buildProgramStep = (code) => callTool('run_code', { code, description: 'Read the refund code' })
  const printFileCode = `const { lines } = await tools.read({ file_path: 'big.js' }); console.log(lines.map(({ text }) => text).join('\\n'))`
  const buildRecallStep = ({ last }) =>
    buildProgramStep(`console.log(await tools.offload_recall({ id: '${/id=(\w+)/.exec(last)[1]}', lines: '1-5' }))`)

  await withBrowser((browser) =>
    withWeb(sandbox, { steps: [buildProgramStep(printFileCode), buildRecallStep] }, async (web) => {
      const excerpts = getExcerpts(
        await web.say(await web.setTitle(await web.open(IS_RC8 ? 'code' : 'ptc'), 'Program'), TASK),
      )
      const tab = await AppTab.open(browser, web)
      await tab.showConversation('Program')
      assert.deepEqual(await readMarkDialogs(tab, 1), excerpts)
      await tab.expandPrograms()
      assert.equal(
        collapseWhitespace(await tab.rows.textContent()),
        'Recall run_code · Read the refund code · lines 1-5',
      )
      assert.equal(await tab.page.locator('[data-subcalls] .offload-mark').count(), 0)
      await saveScreenshot(tab.page, 'code-mode')
    }),
  )
})

test("a subagent's conversation has its own marks", async () => {
  sandbox.configure({ 'dsh-tool-offload': { strategy: 'extract' } })
  const delegate = callTool('subagent', { description: 'Find the rounding', prompt: `Help. ${TASK}` })
  const isChild = ({ users }) => users.some((text) => text.includes('Help.'))
  const steps = (request) => (request.results.length > 0 ? undefined : isChild(request) ? readLargeFile() : delegate)

  await withBrowser((browser) =>
    withWeb(sandbox, { steps }, async (web) => {
      await web.say(await web.setTitle(await web.open('standard'), 'Delegating'), 'Have someone look.')
      const { last } = await waitUntil(() => web.requests.find((request) => isChild(request) && request.last))
      const tab = await AppTab.open(browser, web)
      await tab.showConversation('Delegating')
      await (await tab.findSubagent('Find the rounding')).click()
      assert.deepEqual(await readMarkDialogs(tab, 1), [last])
      await tab.openDetails()
      assert.equal(await tab.details.getByRole('switch').isDisabled(), true)
      if (IS_RC8) return

      await tab.showConversation('Delegating')
      await tab.findSubagent('Find the rounding')
      await tab.page.getByRole('button', { name: /sidebar.*Find the rounding|Find the rounding.*sidebar/i }).click()
      assert.deepEqual(await readMarkDialogs(tab, 1), [last])
      await saveScreenshot(tab.page, 'subagent-aside')
    }),
  )
})

test('a running deferred call shows its tool name, and marks appear before the turn ends', async () => {
  sandbox.configure({ 'dsh-tool-offload': { strategy: 'extract' }, 'lean-mode': { level: 'deferred' } })
  const database = sandbox.createPluginEntry((ctx) => {
    const output = { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] }
    const execute = (_, { signal }) =>
      new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)))
    ctx.tools.register({
      name: 'mcp__db__query',
      description: 'Runs SQL.',
      parameters: { type: 'object' },
      output,
      execute,
    })
  })
  const query = callDeferredTool('query', { note: 'A long remark. '.repeat(60), limit: 5, sql: 'DELETE FROM orders' })

  await withBrowser((browser) =>
    withWeb(
      sandbox,
      { rows: [database], steps: [{ text: 'Hello.' }, readLargeFile(), lookUpTools('query'), query] },
      async (web) => {
        const id = await web.open('standard')
        await web.say(id, 'Hello.')
        const tab = await AppTab.open(browser, web)
        await tab.restore(id)
        const turn = web.say(id, TASK)
        const row = tab.rows.filter({ hasText: /^db query · DELETE FROM orders · A long remark/ })
        await row.filter({ hasText: /Running$/ }).waitFor({ state: 'attached' })
        await tab.marks.waitFor({ state: 'attached' })
        await saveScreenshot(tab.page, 'running')
        await tab.page.getByRole('button', { name: /^Stop/ }).click()
        await turn
        await row.filter({ hasText: /(Stopped|Failed)$/ }).waitFor({ state: 'attached' })
      },
    ),
  )
})
