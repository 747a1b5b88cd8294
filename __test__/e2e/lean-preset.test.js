// The Lean mode preset in the real harness's preset list, and the entry without its binary.
import assert from 'node:assert/strict'
import { appendFileSync, cpSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { createLeanEntry, createMcpEntry, HOST_MODULES, IS_RC8, ROOT, Sandbox } from '../support/harness.js'
import { getCachePrefix } from '../support/lean.js'

const onlyRc8 = { skip: !IS_RC8 && 'presets are directories only before 0.1.7' }

test('the preset tracks the standard preset until it is edited, and loads without the plugin', onlyRc8, async () => {
  const sandbox = new Sandbox()
  const shippedDirectory = join(sandbox.root, 'shipped')
  cpSync(join(HOST_MODULES, '@deepseek-ai', 'dsh', 'config', 'agent-presets'), shippedDirectory, { recursive: true })
  const standardFile = join(shippedDirectory, 'standard', 'agent.cordis.yml')
  const leanFile = join(sandbox.home, '.agent-presets', 'lean', 'agent.cordis.yml')
  const config = { default: 'standard', roots: [{ path: shippedDirectory, trust: 'system' }] }
  const presetsEntry = { id: 'roster', name: '@deepseek-ai/dsh-agent-presets', config }
  const bootHarness = async (...rows) => {
    const { returned } = await sandbox.run({
      rows: [presetsEntry],
      input: { rows },
      drive: async ({ ctx, load, input }) => {
        // Unloading waits for the entry's pending work.
        for (const { name } of input.rows) {
          const unload = await load(name)
          await new Promise((resolve) => setImmediate(resolve))
          await unload()
        }
        return ctx.get('agentPresets').resolve('lean')
      },
    })
    return returned
  }
  const arePresetsEqual = () => readFileSync(leanFile, 'utf8') === readFileSync(standardFile, 'utf8')

  assert.equal((await bootHarness(createLeanEntry())).name, 'Lean mode')
  assert.ok(arePresetsEqual())
  appendFileSync(standardFile, '# An upgrade.\n')
  await bootHarness(createLeanEntry())
  assert.ok(arePresetsEqual())
  appendFileSync(leanFile, '# Mine.\n')
  appendFileSync(standardFile, '# Another upgrade.\n')
  await bootHarness(createLeanEntry())
  assert.match(readFileSync(leanFile, 'utf8'), /# Mine\.\n$/)
  assert.equal((await bootHarness()).broken, undefined)
})

test('without the binary the entry warns once and leaves requests unmodified', async () => {
  const sandbox = new Sandbox()
  const packageDirectory = join(sandbox.root, 'plugin')
  for (const path of ['dist', 'index.js', 'loader.js', 'package.json']) {
    cpSync(join(ROOT, path), join(packageDirectory, path), { recursive: true })
  }
  symlinkSync(join(ROOT, 'node_modules'), join(packageDirectory, 'node_modules'), 'junction')
  const entry = {
    ...createLeanEntry({ level: 'deferred' }),
    name: pathToFileURL(join(packageDirectory, 'dist', 'lean', 'index.js')).href,
  }
  const runWithoutBinary = await sandbox.run({ rows: [entry, createMcpEntry('memory')] })
  const baseline = await sandbox.run({ rows: [createMcpEntry('memory')] })
  assert.equal(getCachePrefix(runWithoutBinary.requests[0]), getCachePrefix(baseline.requests[0]))
  assert.equal(runWithoutBinary.stderr.match(/^lean-mode: schemas are not shrunk: .+/gm).length, 1)
})
