// The `lean-mode` entry under an invalid config, name conflicts, core errors, reloads and changing tools.
import assert from 'node:assert/strict'
import { before, describe, test } from 'node:test'
import { createLeanEntry, createProbeEntry, isHostAtLeast, Sandbox } from '../support/harness.js'
import { getWarnings } from '../support/install.js'
import {
  callDeferredTool,
  findDeclaration,
  getCachePrefix,
  getSystemPrompt,
  getToolNames,
  lookUpTools,
  runSteps,
} from '../support/lean.js'

const ECHO = 'mcp__doctor__echo'
const DEFERRED = { level: 'deferred', familiarTokens: 0 }
const input = { module: createLeanEntry().name, core: import.meta.resolve('../../index.js'), config: DEFERRED }

const runWithProbe = (options) => new Sandbox().run({ rows: [createProbeEntry()], input, ...options })

function assertEqualRequests({ requests }) {
  assert.ok(requests.length > 1)
  assert.equal(new Set(requests.map(getCachePrefix)).size, 1)
}

test('an invalid config gives one warning that names the key, and the unmodified request', async () => {
  const run = await runWithProbe({
    drive: async ({ open, load, input }) => {
      await (await open()).say('Without the entry.')
      for (const config of [{ level: 'tiny' }, { pin: ['[a'] }, { familiarTokens: -1 }]) {
        const unload = await load(input.module, config)
        await (await open()).say('With the entry.')
        await unload()
      }
    },
  })
  assertEqualRequests(run)
  const warnings = getWarnings(run)
  assert.equal(warnings.length, 3)
  assert.match(warnings[0], /level is 'tiny', but it must be one of auto/)
  assert.match(warnings[1], /pin.0 is '\[a'/)
  assert.match(warnings[2], /familiarTokens is -1, but it must be a whole number/)
})

const CONFLICT_WARNINGS = {
  lean_search: /no tool is deferred: .*"lean_search" is already registered/,
  lean_call: /no tool is deferred: .*"lean_call" is already registered/,
  'tools:catalog': /no tool is deferred: another plugin writes the tools:catalog section/,
}

for (const [takenName, warning] of Object.entries(CONFLICT_WARNINGS)) {
  test(`no tool is deferred if another plugin has taken the name ${takenName}`, async () => {
    const run = await runWithProbe({
      input: { ...input, takenName },
      drive: async ({ ctx, open, load, input: { module, config, takenName: name } }) => {
        if (name.includes(':')) ctx.get('systemPrompt').section({ name, order: 1, text: 'Another catalog.' })
        else ctx.tools.register({ ...ctx.tools.get('mcp__doctor__echo'), name })
        await (await open()).say('Without the entry.')
        await load(module, config)
        const { say } = await open()
        await say('With the entry.')
        await say('Again.')
      },
    })
    const [baseline, ...others] = run.requests.map((request) => [getToolNames(request), getSystemPrompt(request)])
    assert.deepEqual(others, [baseline, baseline])
    assert.equal(getWarnings(run).length, 1)
    assert.match(getWarnings(run)[0], warning)
  })
}

test('a core error while planning sends the unmodified schemas, with one warning', async () => {
  const run = await runWithProbe({
    drive: async ({ open, load, input }) => {
      await (await open()).say('Without the entry.')
      await load(input.module, input.config)
      const core = (await import(input.core)).native()
      core.ToolList.prototype.addTools = () => {
        throw new Error('simulated panic')
      }
      const { say } = await open()
      await say('With the entry.')
      await say('Again.')
    },
  })
  assertEqualRequests(run)
  assert.deepEqual(getWarnings(run), ['lean-mode: schemas are sent whole: simulated panic'])
})

test('a core error while checking a call lets the call run, with one warning', async () => {
  const run = await runWithProbe({
    steps: [callDeferredTool(ECHO)],
    drive: async ({ open, load, input }) => {
      await load(input.module, input.config)
      const core = (await import(input.core)).native()
      core.validateCall = () => {
        throw new Error('simulated panic')
      }
      await (await open()).say('Call it.')
    },
  })
  assert.deepEqual(run.results, ['The deferred tool ran.'])
  assert.deepEqual(getWarnings(run), ['lean-mode: calls are not checked: simulated panic'])
})

test("an error in another plugin's prompt listener fails only its own turn, and disables nothing", async () => {
  const run = await runWithProbe({
    rows: [createProbeEntry(), createLeanEntry(DEFERRED)],
    drive: async ({ ctx, open }) => {
      await (await open()).say('Before the error.')
      const removeListener = ctx.on('system-prompt/assemble', () => {
        removeListener()
        throw new Error('error in another plugin')
      })
      await (await open()).say('With the error.')
      await (await open()).say('After the error.')
    },
  })
  assertEqualRequests(run)
  assert.deepEqual([run.requests.length, getWarnings(run)], [2, []])
})

test("another plugin's wrapper around the entry's wrapper still runs after the entry unloads", async () => {
  const run = await runWithProbe({
    drive: async ({ ctx, open, load, input }) => {
      await (await open()).say('Without the entry.')
      const unload = await load(input.module, input.config)
      const service = ctx.get('systemPrompt')[Symbol.for('cordis.original')]
      const innerAssemble = service.assemble
      let callCount = 0
      service.assemble = function countCall(...args) {
        callCount++
        return innerAssemble.apply(this, args)
      }
      await unload()
      await (await open()).say('After unloading.')
      return callCount
    },
  })
  assertEqualRequests(run)
  assert.ok(run.returned > 0)
})

test('a lean_call in a reply to a request from before a reload runs or can be retried', async () => {
  const { results } = await runWithProbe({
    steps: [lookUpTools(ECHO), callDeferredTool(ECHO), callDeferredTool(ECHO)],
    drive: async ({ ctx, open, load, input }) => {
      const unload = await load(input.module, input.config)
      let requestCount = 0
      ctx.on('llm/stream', async function* reloadDuringRequest(_, next) {
        if (++requestCount === 2) {
          await unload()
          await load(input.module, { ...input.config, pin: ['other'] })
        }
        yield* next()
      })
      await (await open()).say('Call it.')
    },
  })
  // After 0.2.1 the host runs only the definitions that it captured for the step, and refuses a re-registered tool.
  if (!isHostAtLeast('0.2.2')) assert.equal(results[1], 'The deferred tool ran.')
  assert.equal(results[2], 'The deferred tool ran.')
})

test('a change of a key, an item or the key order of a schema reaches the same and a new conversation', async () => {
  const variants = [
    { a: { enum: [1] } },
    { a: { enum: [1, 2] } },
    { a: { enum: [1, 2] }, b: { const: [] } },
    { a: { enum: [1, 2] }, b: { const: {} } },
    { b: { const: {} }, a: { enum: [1, 2] } },
    { b: { const: {} } },
  ]
  const { returned } = await runWithProbe({
    rows: [createProbeEntry(), createLeanEntry({ level: 'compact' })],
    input: { variants },
    drive: async ({ ctx, open, input }) => {
      const { agent } = await open()
      const assembled = []
      for (const properties of input.variants) {
        ctx.tools.get('mcp__doctor__echo').parameters = { type: 'object', properties }
        for (const currentAgent of [agent, (await open()).agent]) {
          assembled.push(await ctx.get('systemPrompt').assemble({ agent: currentAgent, scope: currentAgent }))
        }
      }
      return assembled.map(({ tools }) => ({ tools }))
    },
  })
  assert.deepEqual(
    returned.map((assembly) => JSON.stringify(findDeclaration(assembly, ECHO).parameters.properties)),
    variants.flatMap((properties) => Array(2).fill(JSON.stringify(properties))),
  )
})

describe('catalog names', () => {
  let stepResults

  before(async () => {
    const sandbox = new Sandbox()
    const servers = sandbox.createPluginEntry((ctx) => {
      const output = { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] }
      for (const name of ['mcp__demo__bash', ...Array.from({ length: 41 }, (_, index) => `mcp__big__t${index}`)]) {
        ctx.tools.register({ name, description: '', parameters: { type: 'object' }, output, execute: async () => name })
      }
    })
    const steps = {
      lookup: lookUpTools('bash'),
      call: callDeferredTool('bash'),
      smallServer: lookUpTools('mcp__demo__*'),
      largeServer: lookUpTools('mcp__big__*'),
    }
    stepResults = (
      await runSteps(sandbox, steps, { rows: [servers, createLeanEntry({ ...DEFERRED, include: ['*'] })] })
    ).stepResults
  })

  test("a server's tool resolves by its short name although a built-in tool has the same name", () => {
    assert.match(stepResults.lookup, /^\{"name":"mcp__demo__bash"/m)
    assert.equal(stepResults.call, 'mcp__demo__bash')
  })

  test("a lookup of a server's wildcard returns at most 40 of its tools", () => {
    assert.equal(JSON.parse(stepResults.smallServer).name, 'mcp__demo__bash')
    assert.match(stepResults.largeServer, /\nOnly the first 40 names/)
  })
})
