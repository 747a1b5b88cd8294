// Which tools the `lean-mode` entry shrinks under each preset.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { getAgentOptions, readConfig } from '../../dist/config/lean.js'
import { leanTools } from '../../index.js'

const TOOLS = ['bash', 'mcp__demo__echo'].map((name) => ({
  name,
  description: 'Says the word. It has a second sentence, which the short form drops.',
  parameters: { type: 'object', properties: { word: { type: 'string' } } },
}))

for (const [config, preset, expectedNames] of [
  [{}, 'standard', ['mcp__demo__echo']],
  [{}, 'lean', ['bash', 'mcp__demo__echo']],
  [{ include: ['*'] }, undefined, ['bash', 'mcp__demo__echo']],
  [{ presets: ['a', 'b'] }, 'b', ['bash', 'mcp__demo__echo']],
  [{ presets: ['a'], include: ['bash'] }, 'a', ['bash']],
  [{ presets: ['a'] }, 'lean', []],
  [{ shape: false }, 'lean', []],
]) {
  test(`${JSON.stringify(config)} under the preset ${preset} shrinks [${expectedNames}]`, () => {
    const options = getAgentOptions(readConfig({ level: 'compact', ...config }), preset)
    assert.deepEqual(options ? leanTools(TOOLS, options).shrunk : [], expectedNames)
  })
}
