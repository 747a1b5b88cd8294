// The contents of the real harness's requests with the `lean-mode` entry loaded.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { createLeanEntry, createMcpEntry, isHostAtLeast, Sandbox } from '../support/harness.js'
import {
  callDeferredTool,
  createChangingServerEntry,
  findDeclaration,
  getCachePrefix,
  getSystemPrompt,
  getToolNames,
  lookUpTools,
} from '../support/lean.js'
import { callTool } from '../support/model.js'

const isMcp = (name) => name.startsWith('mcp__')
const deferredEntry = createLeanEntry({ level: 'deferred' })

test("by default only MCP tools change, and a shrunk tool's calls are checked", async () => {
  const sandbox = new Sandbox()
  const baseline = await sandbox.run({ rows: [createMcpEntry('memory')] })
  const steps = [callTool('mcp__memory__search_nodes', { query: 5 }), callTool('mcp__memory__read_graph', {})]
  const lean = await sandbox.run({ rows: [createLeanEntry(), createMcpEntry('memory')], steps })
  const [baselineRequest, leanRequest] = [baseline.requests[0], lean.requests[0]]
  assert.deepEqual(getToolNames(leanRequest), getToolNames(baselineRequest))
  assert.equal(getSystemPrompt(leanRequest), getSystemPrompt(baselineRequest))
  for (const name of getToolNames(baselineRequest)) {
    const [baselineJson, leanJson] = [baselineRequest, leanRequest].map((request) =>
      JSON.stringify(findDeclaration(request, name)),
    )
    assert.ok(isMcp(name) ? leanJson.length < baselineJson.length : leanJson === baselineJson, name)
  }
  assert.match(lean.results[0], /arguments\/query: .*"\$schema"/s)
  assert.match(lean.results[1], /entities/)
})

test('a late server is deferred while an early one keeps its level, also after a resume', async () => {
  const sandbox = new Sandbox()
  const rows = [createLeanEntry({ budgetTokens: 1500 }), createMcpEntry('memory')]
  const late = createMcpEntry('filesystem', sandbox.project)
  const firstRun = await sandbox.run({
    rows,
    input: { late },
    drive: async ({ ctx, open, input }) => {
      const { id, say } = await open()
      await say('Before.')
      await ctx.get('loader').create(input.late)
      await ctx.get('loader').await()
      await say('After.')
      return id
    },
  })
  const [earlyRequest, lateRequest] = firstRun.requests
  const getMcpTools = ({ tools }) => tools.filter(({ name }) => isMcp(name))
  assert.equal(getMcpTools(earlyRequest).length, 9)
  assert.deepEqual(getMcpTools(lateRequest), getMcpTools(earlyRequest))
  assert.match(getSystemPrompt(lateRequest), /\nmcp__filesystem__\*: /)
  const { requests } = await sandbox.run({
    rows: [...rows, late],
    input: { id: firstRun.returned },
    drive: async ({ open, input }) => {
      await (await open(input.id)).say('Resumed.')
      await (await open()).say('New.')
    },
  })
  assert.equal(getCachePrefix(requests[0]), getCachePrefix(lateRequest))
  assert.notEqual(getCachePrefix(requests[1]), getCachePrefix(lateRequest))
})

test('a tool that a server adds can be looked up and called', async () => {
  const { requests, results } = await new Sandbox().run({
    rows: [deferredEntry, createChangingServerEntry()],
    steps: [
      lookUpTools('grow'),
      callDeferredTool('grow'),
      { text: 'done' },
      lookUpTools('grown'),
      callDeferredTool('grown'),
    ],
    drive: async ({ ctx, open }) => {
      const { say } = await open()
      await say('Grow.')
      for (let attempt = 0; attempt < 1000 && !ctx.tools.get('mcp__changing__grown'); attempt++) {
        await new Promise((resolve) => setTimeout(resolve, 10))
      }
      await say('Use it.')
    },
  })
  assert.match(getSystemPrompt(requests[0]), /: greet grow$/m)
  assert.match(getSystemPrompt(requests.at(-1)), /: greet grow grown$/m)
  assert.equal(results.at(-1), 'the new tool ran')
})

test('a template in a description appears verbatim in the catalog', async () => {
  const { requests } = await new Sandbox().run({
    rows: [createLeanEntry({ level: 'contract' }), createChangingServerEntry()],
  })
  assert.ok(getSystemPrompt(requests[0]).includes('- mcp__changing__greet {} // Greets {{name}} and {{ a.b }}.\n'))
})

test('no tool is deferred for an agent without the lean tools or the catalog section', async () => {
  const { requests } = await new Sandbox().run({
    rows: [deferredEntry, createMcpEntry('memory')],
    drive: async ({ open }) => {
      for (const filter of [
        undefined,
        { deny: ['lean_call'] },
        { allow: ['mcp__memory__read_graph'] },
        { allow: [] },
      ]) {
        const { agent, say } = await open()
        if (filter) agent.ctx.get('tools').restrict(filter)
        await say('Work.')
      }
      const { agent, say } = await open()
      agent.ctx.get('systemPrompt').section({ name: 'whole', order: 0, text: 'Be brief.', complete: true })
      await say('Go.')
    },
  })
  const [unrestricted, denied, allowed, toolless, complete] = requests
  const getMcpAndLeanNames = (request) => getToolNames(request).filter((name) => /^(mcp|lean)_/.test(name))
  assert.deepEqual(getMcpAndLeanNames(unrestricted), ['lean_search', 'lean_call'])
  assert.deepEqual(getToolNames(allowed), ['mcp__memory__read_graph'])
  assert.deepEqual(getToolNames(toolless), [])
  for (const request of [denied, complete])
    assert.deepEqual(getMcpAndLeanNames(request).map(isMcp), Array(9).fill(true))
  for (const request of [denied, allowed, toolless]) assert.doesNotMatch(getSystemPrompt(request), /catalog\./)
  assert.equal(getSystemPrompt(complete), 'Be brief.')
})

const withToolsInWaterfall = { skip: isHostAtLeast('0.2.2') && 'the waterfall has no tools after 0.2.1' }

test(
  'another plugin can read and modify a deferred schema at every step, and an error sends it unmodified',
  withToolsInWaterfall,
  async () => {
    const sandbox = new Sandbox()
    const baseline = await sandbox.run({ rows: [createMcpEntry('memory')] })
    const { returned, requests } = await sandbox.run({
      rows: [deferredEntry, createMcpEntry('memory')],
      steps: [lookUpTools('read_graph'), lookUpTools('search_nodes')],
      drive: async ({ ctx, open }) => {
        const observedSchemas = []
        const removeListener = ctx.on('system-prompt/assemble', ({ tools }, _, next) => {
          const { parameters } = tools.find(({ name }) => name.endsWith('search_nodes'))
          observedSchemas.push(structuredClone(parameters))
          parameters.properties.query.description += ' Changed.'
          return next()
        })
        const { say } = await open()
        await say('Go.')
        removeListener()
        ctx.provide('agentPresets', { composedPreset: () => JSON.parse('a fault') })
        await say('Again.')
        return observedSchemas
      },
    })
    const { parameters } = findDeclaration(baseline.requests[0], 'mcp__memory__search_nodes')
    assert.deepEqual(returned, Array(3).fill(parameters))
    assert.equal(requests[2].last.match(/ Changed\./g).length, 1)
    assert.deepEqual(findDeclaration(requests[3], 'mcp__memory__search_nodes').parameters, parameters)
  },
)

test('unloading the entry restores the baseline request, and reloading it restores the lean request', async () => {
  const { requests, returned } = await new Sandbox().run({
    rows: [createMcpEntry('memory')],
    input: { row: deferredEntry },
    drive: async ({ ctx, open, load, input }) => {
      const say = async (text) => (await open()).say(text)
      const countListeners = () => Object.values(ctx.events._hooks).flat().length
      const captureState = (listenerCount) => [
        listenerCount,
        Object.hasOwn(ctx.get('systemPrompt'), 'assemble'),
        Object.hasOwn(ctx.get('tools'), 'wireSchemas'),
      ]
      await say('Stock.')
      const snapshots = [captureState(0)]
      for (const _ of [1, 2]) {
        const initialCount = countListeners()
        const unload = await load(input.row.name, input.row.config)
        const { say: sayLean, dispose } = await open()
        await sayLean('Lean.')
        await dispose()
        await unload()
        snapshots.push(captureState(countListeners() - initialCount))
        await say('Stock.')
      }
      return snapshots
    },
  })
  const [baseline, lean, ...rest] = requests.map(getCachePrefix)
  assert.notEqual(lean, baseline)
  assert.deepEqual(rest, [baseline, lean, baseline])
  assert.deepEqual(returned.slice(1), [returned[0], returned[0]])
})
