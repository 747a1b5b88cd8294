// Looking tools up and calling them, in the real harness with real MCP servers.
import assert from 'node:assert/strict'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { before, describe, test } from 'node:test'
import { createLeanEntry, createMcpEntry, IS_RC8, Sandbox } from '../support/harness.js'
import {
  callDeferredTool,
  combineReplies,
  getCachePrefix,
  getSystemPrompt,
  getToolNames,
  lookUpTools,
  runSteps,
} from '../support/lean.js'
import { callTool } from '../support/model.js'

const SUM = 'mcp__everything__get-sum'
const ECHO = 'mcp__everything__echo'
const deferredEntry = createLeanEntry({ level: 'deferred' })

describe('deferred tools', () => {
  const sandbox = new Sandbox({ 'a.txt': 'from the disk' })
  let run
  let stepResults

  before(async () => {
    const steps = {
      blind: callDeferredTool(ECHO),
      afterBlind: callDeferredTool(ECHO, { message: 'hi' }),
      twins: combineReplies(lookUpTools('get-sum'), callDeferredTool(SUM, { a: 1, b: 2 })),
      shortName: callDeferredTool('get_sum', { a: 1, b: 2 }),
      wrongType: callDeferredTool(SUM, { a: 'one', b: 2 }),
      stray: combineReplies(callDeferredTool(SUM, { a: 1, b: 2, c: 3 }), callDeferredTool(SUM, { a: 1, b: 2, c: 3 })),
      insisted: callDeferredTool(SUM, { c: 3, b: 2, a: 1 }),
      flattened: callTool('lean_call', { name: SUM, a: 1, b: 2 }),
      misspelt: combineReplies(callDeferredTool('get-summ'), lookUpTools('get-summ')),
      nearMiss: callDeferredTool('get-tiny-imag'),
      unknown: callDeferredTool('launch_rocket'),
      unserved: callTool('lean_search', { query: 'list hotel rooms' }),
      asText: combineReplies(
        callTool('lean_search', { names: 'get-env' }),
        callTool('lean_search', { names: '["get-env", "echo"]' }),
        callTool('lean_search', { names: 'get-env, echo' }),
        callDeferredTool(SUM, '{"a": 2, "b": 2}'),
        callDeferredTool(SUM, '{"a": 2,'),
      ),
      loosely: combineReplies(
        callTool('lean_search', { name: 'get-env' }),
        callTool('lean_search', { query: ['environment', 'variables'], limit: 1 }),
        callTool('lean_search', { words: 'environment variables' }),
      ),
      stock: callDeferredTool('bash', { command: 'true' }),
      directBlind: callTool('mcp__filesystem__write_file', { path: 'blind.txt', content: 'x' }),
      query: callTool('lean_search', { query: 'read the text of a file', names: null }),
      read: callDeferredTool('read_text_file', { path: join(sandbox.project, 'a.txt') }),
      failed: callDeferredTool('read_text_file', { path: join(sandbox.project, 'none.txt') }),
      failedDirectly: callTool('mcp__filesystem__read_text_file', { path: join(sandbox.project, 'none.txt') }),
      ...Object.fromEntries([1, 2, 3].map((time) => [`again${time}`, callDeferredTool(ECHO, { message: 'again' })])),
    }
    const rows = [deferredEntry, createMcpEntry('everything'), createMcpEntry('filesystem', sandbox.project)]
    run = await runSteps(sandbox, steps, {
      rows,
      drive: async ({ ctx, open }) => {
        const outerResults = []
        ctx.on(
          'tools/result',
          ({ name }, { isError, value }) => name === 'lean_call' && outerResults.push({ isError, value }),
        )
        await (await open()).say('Go.')
        return outerResults
      },
    })
    stepResults = run.stepResults
  })

  test('the request lists deferred tools by name only', () => {
    const names = getToolNames(run.requests[0])
    assert.deepEqual(
      names.filter((name) => /^(mcp|lean)_/.test(name)),
      ['lean_search', 'lean_call'],
    )
    assert.match(getSystemPrompt(run.requests[0]), /\nmcp__everything__\*: echo .*get-sum.*\nmcp__filesystem__\*: /)
  })

  test('every request has the previous request as its prefix', () => {
    for (const [index, request] of run.requests.slice(1).entries()) {
      const previousRequest = run.requests[index]
      assert.equal(getCachePrefix(request), getCachePrefix(previousRequest))
      assert.deepEqual(request.messages.slice(0, previousRequest.messages.length), previousRequest.messages)
    }
  })

  test('a call before any lookup does not run, and returns the definition', () => {
    assert.match(stepResults.blind, /did not run.*"message" is a required property.*"name":"mcp__everything__echo"/s)
    assert.equal(stepResults.afterBlind, 'Echo: hi')
    assert.match(stepResults.directBlind, /did not run.*"name":"mcp__filesystem__write_file"/s)
    assert.ok(!existsSync(join(sandbox.project, 'blind.txt')))
  })

  test('a call in the same step as its lookup does not run', () => {
    assert.match(stepResults.twins, /^\{"name":"mcp__everything__get-sum".*=====\n.*did not run/s)
  })

  test('a tool found by a query can be called, and a tool name resolves without its server prefix', () => {
    assert.match(stepResults.query, /^\{"name":"mcp__filesystem__read_text_file"/m)
    assert.equal(stepResults.read, 'from the disk')
    assert.match(stepResults.shortName, /is 3/)
  })

  test('invalid arguments return the error path and the definition, and run if a later step repeats them', () => {
    assert.match(
      stepResults.wrongType,
      /arguments\/a: the value is not of type "number".*"description":"First number"/s,
    )
    assert.equal(stepResults.stray.match(/arguments\/c: no such key/g).length, 2)
    assert.match(stepResults.insisted, /is 3/)
  })

  test('lean_call explains flattened arguments, a misspelled name and a tool that is not deferred', () => {
    assert.match(stepResults.flattened, /arguments\/a: no such key/)
    assert.equal(stepResults.misspelt.match(/Did you mean mcp__everything__get-sum/g).length, 2)
    assert.match(stepResults.stock, /Call it directly/)
  })

  test('a near-match name returns the definition, and an unknown name returns only an error', () => {
    assert.match(stepResults.nearMiss, /^lean_call did not run.*\n\{"name":"mcp__everything__get-tiny-image"/)
    assert.equal(stepResults.unknown, 'Error: lean_call did not run. No tool is named "launch_rocket".')
  })

  test('a query without a matching tool returns a no-match message', () => {
    assert.match(stepResults.unserved, /^No tool matches well\. [^{]+$/)
  })

  test('names and arguments are accepted as strings', () => {
    const [singleName, asJson, withCommas, sum, invalidJson] = stepResults.asText.split('\n=====\n')
    assert.equal(JSON.parse(singleName).name, 'mcp__everything__get-env')
    assert.deepEqual([asJson.split('\n').length, withCommas], [2, asJson])
    assert.match(sum, /is 4/)
    assert.match(invalidJson, /^Error: lean_call did not run.*arguments\/arguments: the value is not of type "object"/s)
  })

  test('lean_search accepts name and an array query, and reports an unknown key', () => {
    const [byName, byWords, unknownKey] = stepResults.loosely.split('\n=====\n')
    for (const answer of [byName, byWords]) assert.match(answer, /^\{"name":"mcp__everything__get-env"/)
    assert.match(unknownKey, /arguments\/words: no such key/)
  })

  test('a tool error through lean_call equals the error of a direct call', () => {
    assert.match(stepResults.failed, /^Error: .*ENOENT/)
    assert.equal(stepResults.failed, stepResults.failedDirectly)
  })

  test('a returned definition is not an error, and the value of an executed call names the target tool', () => {
    const toTextContent = (text) => [{ type: 'text', text }]
    const content = toTextContent('Echo: hi')
    assert.deepEqual(run.returned.slice(0, 2), [
      { isError: false, value: { ran: false, content: toTextContent(stepResults.blind) } },
      { isError: false, value: { name: ECHO, arguments: { message: 'hi' }, value: { content }, content } },
    ])
    assert.match(stepResults.blind, /^mcp__everything__echo did not run/)
    assert.equal(run.returned.filter(({ value }) => value?.name).length, 8)
  })

  test("repeated lean_call calls trigger the harness's repeat reminder", () => {
    assert.match(run.requests.at(-1).users.at(-1), /repeat/i)
  })
})

test("the repeat reminder applies the user's config to the target tools", async () => {
  const countReminders = async (config, ...replies) => {
    const steps = [lookUpTools(ECHO, SUM), ...replies]
    const patch = [{ id: 'repeat-tool-reminder', config }]
    const { requests } = await new Sandbox().run({ rows: [deferredEntry, createMcpEntry('everything')], patch, steps })
    return requests.map(({ users }) => users.filter((text) => /repeat/i.test(text)).length)
  }
  const [echo, sum] = [callDeferredTool(ECHO, { message: 'hi' }), callDeferredTool(SUM, { a: 1, b: 2 })]
  const [initialCount, ...laterCounts] = await countReminders({ thresholds: [2], exclude: [SUM] }, sum, sum, echo, echo)
  assert.deepEqual(
    laterCounts.map((count) => count - initialCount),
    [0, 0, 0, 0, 1],
  )
})

test('a lookup prints shared properties once, and marks each returned definition as read', async () => {
  const sandbox = new Sandbox()
  const server = sandbox.createPluginEntry((ctx) => {
    const buildProperty = (number) => [
      `auth${number}`,
      { type: 'string', description: `Part ${number} of the credentials.` },
    ]
    const sharedProperties = Object.fromEntries([1, 2, 3, 4, 5, 6, 7].map(buildProperty))
    const output = { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] }
    for (const name of ['a', 'b', 'c', 'd']) {
      const parameters = { type: 'object', properties: { ...sharedProperties, [name]: { type: 'number' } } }
      ctx.tools.register({ name: `mcp__s__${name}`, description: '', parameters, output, execute: async () => 'ran' })
    }
  })
  const steps = {
    lookup: lookUpTools('a', 'b', 'c'),
    last: callDeferredTool('c', { c: 1 }),
    other: callDeferredTool('d', { d: 1 }),
  }
  const { stepResults } = await runSteps(sandbox, steps, { rows: [deferredEntry, server] })
  assert.equal(stepResults.lookup.match(/Part 7/g).length, 1)
  assert.equal(stepResults.last, 'ran')
  assert.match(stepResults.other, /did not run/)
})

test('approvals, denials and restrictions apply to the target tool', async () => {
  const sandbox = new Sandbox()
  const steps = {
    lookup: lookUpTools('echo', 'get-sum', 'get-tiny-image'),
    allowed: callDeferredTool('echo', { message: 'yes' }),
    rejected: callDeferredTool('echo', { message: 'no' }),
    guarded: callDeferredTool(SUM, { a: 1, b: 2 }),
    hidden: combineReplies(
      lookUpTools('get-env'),
      callTool('lean_search', { query: 'environment variables' }),
      callDeferredTool('get_env'),
    ),
  }
  const { stepResults, returned, requests } = await runSteps(sandbox, steps, {
    rows: [deferredEntry, createMcpEntry('everything')],
    drive: async ({ ctx, open }) => {
      const approvalRequests = []
      ctx.on('tools/pre-execute', ({ name }, next) =>
        name.endsWith('echo') ? { kind: 'ask', reason: 'Sure?' } : next(),
      )
      ctx.tools.guard(({ name }) => (name.endsWith('sum') ? 'no sums' : undefined))
      ctx.on('approval/request', async ({ toolName, callId, reason }) => {
        approvalRequests.push({ toolName, callId, reason })
        return reason.includes('yes') ? 'allowed-once' : 'rejected'
      })
      const { agent, say } = await open()
      agent.ctx.get('tools').restrict({ deny: ['mcp__everything__get-env'] })
      await say('Go.')
      return approvalRequests
    },
  })
  const loggedCalls = requests.at(-1).messages.flatMap((message) => message.calls ?? [])
  assert.deepEqual(returned[0], {
    toolName: ECHO,
    callId: loggedCalls[1].id,
    reason: `Sure?\n${ECHO} {"message":"yes"}`,
  })
  assert.equal(stepResults.allowed, 'Echo: yes')
  assert.equal(stepResults.rejected, `Error: the user rejected tool "${ECHO}"`)
  assert.equal(stepResults.guarded, 'Error: no sums')
  assert.doesNotMatch(stepResults.hidden, /mcp__everything__get-env/)
  assert.doesNotMatch(getSystemPrompt(requests[0]), /get-env/)
})

test('lean_call forwards images and cancellation', async () => {
  const imageTool = 'mcp__everything__get-tiny-image'
  const slowTool = 'trigger-long-running-operation'
  const { returned } = await new Sandbox().run({
    rows: [deferredEntry, createMcpEntry('everything')],
    // On rc.8 the default model does not accept images.
    patch: IS_RC8
      ? [{ id: 'llm-deepseek', config: { models: [{ id: 'deepseek-v4-flash', inputModalities: ['text', 'image'] }] } }]
      : [],
    steps: [
      lookUpTools(imageTool, slowTool),
      combineReplies(callDeferredTool(imageTool), callDeferredTool(slowTool, { duration: 600, steps: 1 })),
    ],
    drive: async ({ ctx, open }) => {
      const { agent, say } = await open()
      const results = []
      ctx.on('tools/result', ({ name }, { content, error }) => results.push({ name, content, code: error?.info?.code }))
      ctx.on('tools/execute', ({ name }, next) => {
        if (name.endsWith('operation')) setTimeout(() => agent.cancel({ kind: 'user' }), 100)
        return next()
      })
      await say('Go.')
      return results.slice(1)
    },
  })
  const [innerImage, outerImage, innerSlow, outerSlow] = returned
  assert.ok(innerImage.content.some(({ type }) => type === 'image'))
  assert.deepEqual(outerImage.content, innerImage.content)
  assert.ok(innerSlow.content[0].text.startsWith('Error'))
  assert.deepEqual(outerSlow, { ...innerSlow, name: 'lean_call' })
})

test('a definition counts as read after a resume, but not after a compaction removes it', async () => {
  const sandbox = new Sandbox()
  const rows = [deferredEntry, createMcpEntry('everything')]
  const firstRun = await sandbox.run({
    rows,
    steps: [lookUpTools(ECHO)],
    drive: async ({ open }) => {
      const { id, say } = await open()
      await say(`Go.${' More words.'.repeat(500)}`)
      return id
    },
  })
  const echo = callDeferredTool(ECHO, { message: 'hi' })
  const { requests } = await sandbox.run({
    rows,
    steps: [echo, { text: 'done' }, { text: 'A summary.' }, echo],
    input: { id: firstRun.returned },
    drive: async ({ open, input }) => {
      const { say, command } = await open(input.id)
      await say('Again.')
      await command('/compact')
      await say('Once more.')
    },
  })
  assert.equal(getCachePrefix(requests[0]), getCachePrefix(firstRun.requests[0]))
  assert.equal(requests[1].last, 'Echo: hi')
  assert.match(requests.at(-1).last, /did not run: read its definition first/)
})
