// Deferring tools in Code Mode, where they are bindings of a program.
import assert from 'node:assert/strict'
import { before, describe, test } from 'node:test'
import { estimateTokens } from '../../index.js'
import { CODE_MODE, createLeanEntry, createMcpEntry, FULL_ACCESS, IS_RC8, Sandbox } from '../support/harness.js'
import { createChangingServerEntry, getCachePrefix, getToolNames, hasBinding, runSteps } from '../support/lean.js'
import { runCode } from '../support/model.js'
import { readLedger } from '../support/offload.js'

const env = { ...CODE_MODE, ...FULL_ACCESS }
const buildPrintStep = (name, args) =>
  runCode(`console.log(JSON.stringify(await tools["${name}"](${JSON.stringify(args)})))`)
const SUM = 'mcp__everything__get-sum'

describe('deferred bindings', () => {
  const sandbox = new Sandbox()
  const servers = [
    createMcpEntry('everything'),
    createMcpEntry('filesystem', sandbox.project),
    createMcpEntry('memory'),
  ]
  const destructiveTools = sandbox.createPluginEntry((ctx) => {
    const output = { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] }
    for (const name of ['mcp__db__wipe', 'mcp__db__purge']) {
      const description = 'Empties the table. This cannot be undone.'
      ctx.tools.register({ name, description, parameters: { type: 'object' }, output, execute: async () => 'gone' })
    }
  })
  const rows = [...servers, destructiveTools]
  const leanEntry = createLeanEntry({ budgetTokens: 1000 })
  let baseline
  let run

  before(async () => {
    baseline = (await sandbox.run({ rows, env })).requests[0]
    const steps = {
      lookup: runCode('console.log(await tools.lean_search({ names: ["purge", "get-structured-content"] }))'),
      fitting: buildPrintStep(SUM, { a: 1, b: 2 }),
      wrong: buildPrintStep('mcp__memory__search_nodes', { text: 'a' }),
      dangerous: buildPrintStep('mcp__db__wipe', {}),
      dangerousAgain: buildPrintStep('mcp__db__wipe', {}),
      dangerousLookedUp: buildPrintStep('mcp__db__purge', {}),
    }
    const drive = async ({ open }) => {
      const { id, say } = await open()
      await say('Go.')
      return id
    }
    run = await runSteps(sandbox, steps, { rows: [...rows, leanEntry], env, drive })
  })

  test('the prompt lists deferred bindings by name only, and leaves the other bindings unchanged', () => {
    const [{ system, tools }] = run.requests
    assert.deepEqual(tools, baseline.tools)
    assert.match(system, /^mcp__everything__\*: echo /m)
    const names = ['read', 'lean_search', 'lean_call', SUM]
    assert.deepEqual(
      names.filter((name) => hasBinding(baseline.system, name)),
      ['read', SUM],
    )
    assert.deepEqual(
      names.filter((name) => hasBinding(system, name)),
      ['read', 'lean_search'],
    )
    const baselineLines = new Set(baseline.system.split('\n'))
    assert.ok(system.split('\n').filter((line) => !baselineLines.has(line)).length < 15)
    assert.ok(system.includes(/^( {2}|tools\.)read: .*?^ {0,2}\}/ms.exec(baseline.system)[0]))
    assert.equal(new Set(run.requests.map(getCachePrefix)).size, 1)
  })

  test('a lookup prints the real schema and the type of the result', () => {
    const definition = JSON.parse(run.stepResults.lookup.split('\n')[1])
    assert.ok(definition.parameters.properties.location.enum.length > 0)
    assert.match(definition.returns, /structuredContent\??: /)
  })

  test('a valid call runs without a lookup, and an invalid call returns the definition', () => {
    assert.match(run.stepResults.fitting, /is 3/)
    assert.match(
      run.stepResults.wrong,
      /did not run.*"query" is a required property.*"name":"mcp__memory__search_nodes"/s,
    )
  })

  test('a tool described as destructive runs only after its definition has been read', () => {
    assert.match(run.stepResults.dangerous, /did not run.*cannot be undone/s)
    assert.deepEqual(
      [run.stepResults.dangerousAgain.trim(), run.stepResults.dangerousLookedUp.trim()],
      ['"gone"', '"gone"'],
    )
  })

  test('the saving in the ledger matches the reduction of the system prompt', () => {
    const { tokensBefore, tokensAfter } = readLedger(sandbox).find(({ event }) => event === 'lean.projected')
    const savedTokens = estimateTokens(baseline.system) - estimateTokens(run.requests[0].system)
    assert.ok(
      savedTokens > 1500 && Math.abs(tokensBefore - tokensAfter - savedTokens) < 10,
      `${tokensBefore} ${tokensAfter} ${savedTokens}`,
    )
  })

  test('a binding that three conversations used is listed in the next, but not in a resumed one', async () => {
    const { requests } = await sandbox.run({
      rows: [...rows, leanEntry],
      env,
      steps: ({ results }) => (results.length === 0 ? buildPrintStep(SUM, { a: 1, b: 2 }) : undefined),
      input: { id: run.returned },
      drive: async ({ open, input }) => {
        for (const _ of [2, 3, 4]) await (await open()).say('Go.')
        await (await open(input.id)).say('Again.')
      },
    })
    assert.ok(hasBinding(requests.at(-2).system, SUM))
    assert.equal(getCachePrefix(requests.at(-1)), getCachePrefix(run.requests[0]))
  })
})

test('bindings within the budget, or at a level without deferral, are unchanged', async () => {
  const sandbox = new Sandbox()
  const runAndGetPrefix = async (...rows) =>
    getCachePrefix((await sandbox.run({ rows: [createMcpEntry('memory'), ...rows], env })).requests[0])
  const baseline = await runAndGetPrefix()
  for (const config of [{}, { level: 'contract', include: ['*'] }])
    assert.equal(await runAndGetPrefix(createLeanEntry(config)), baseline)
})

test("a template in a deferred binding's description does not fail the turn", async () => {
  const rows = [createLeanEntry({ level: 'deferred' }), createChangingServerEntry()]
  const { results } = await new Sandbox().run({ rows, env, steps: [buildPrintStep('mcp__changing__greet', {})] })
  assert.match(results[0], /hello/)
})

test('bindings are unchanged when tools are also declared natively', {
  skip: !IS_RC8 && 'only rc.8 has this mode',
}, async () => {
  const sandbox = new Sandbox()
  const runAndGetRequest = async (...rows) =>
    (await sandbox.run({ rows: [createMcpEntry('memory'), ...rows], env: { DSH_TOOLS_MODE: 'both' } })).requests[0]
  const baseline = await runAndGetRequest()
  assert.ok(getToolNames(baseline).includes('run_code'))
  assert.equal(getCachePrefix(await runAndGetRequest(createLeanEntry({ level: 'deferred' }))), getCachePrefix(baseline))
})
