// Generates docs/web-app.png: one conversation in the real web app, with the packed plugin installed.
// Usage: npm run screenshot [FILE]. The tools and their results are real. The model is scripted, on loopback.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fetchWheels } from './wheels.js'

// The screenshot uses the newer harness. The modules below read this variable on load, so they are imported afterwards.
process.env.OFFLOAD_TEST_HOST ??= '0.2.1-rc.2'
assert.ok(fetchWheels(), 'fetching the harness needs Python with pip')
const { AppTab, withBrowser } = await import('../__test__/support/browser.js')
const { createMcpEntry, ROOT } = await import('../__test__/support/harness.js')
const { installWebProfile } = await import('../__test__/support/install.js')
const { callDeferredTool } = await import('../__test__/support/lean.js')
const { callTool } = await import('../__test__/support/model.js')
const { createRecallStep } = await import('../__test__/support/offload.js')
const { withWeb } = await import('../__test__/support/web.js')

const [outputPath = join(ROOT, 'docs', 'web-app.png')] = process.argv.slice(2)
const viewport = { width: 1000, height: 760 }

const source = readFileSync(join(ROOT, 'node_modules', 'commander', 'lib', 'command.js'), 'utf8')
const callerLine = source.split('\n').findIndex((line) => line.includes("'default');")) + 1
const machine = await installWebProfile({ 'lib/command.js': source })
// Three small servers would fit the budget, so `deferred` is forced to make a lookup appear.
machine.configure({ 'dsh-tool-offload': { strategy: 'extract' }, 'lean-mode': { level: 'deferred' } })

const steps = [
  callTool('read', { file_path: 'lib/command.js' }, 'I will start with setOptionValue.'),
  createRecallStep({ lines: `${callerLine - 12}-${callerLine + 2}` }),
  callTool('lean_search', { names: ['search_nodes'] }),
  callDeferredTool('search_nodes', { query: 'option sources' }),
  { text: 'It passes `undefined` as the source.\n\nCall `setOptionValueWithSource`\\\nto keep it.' },
]
const pluginEntries = [
  createMcpEntry('everything'),
  createMcpEntry('filesystem', machine.project),
  createMcpEntry('memory'),
]

await withBrowser((browser) =>
  withWeb(machine, { rows: pluginEntries, steps, env: { DSH_PERMISSION_MODE: undefined } }, async (web) => {
    const title = 'Where an option came from'
    await web.say(
      await web.setTitle(await web.open('standard'), title),
      "Why does setOptionValue lose a value's source?",
    )
    const tab = await AppTab.open(browser, web)
    const { page } = tab
    await tab.showConversation(title)
    await page.getByRole('button', { name: 'Collapse sidebar' }).click()
    await page.setViewportSize(viewport)
    await tab.unfoldTurns()
    await tab.marks.waitFor()
    await tab.openDetails()
    await page.mouse.move(0, 0)
    assert.ok(!(await page.locator('body').innerText()).includes(machine.root), 'the page text contains a local path')
    await page.screenshot({ path: outputPath, animations: 'disabled' })
  }),
)
console.log(`Wrote ${outputPath}`)
