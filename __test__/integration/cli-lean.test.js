import assert from 'node:assert/strict'
import { test } from 'node:test'
import { leanTools } from '../../index.js'
import { assertRefused, runCli, runCliJson } from '../support/cli.js'
import { Sandbox } from '../support/harness.js'

const buildTool = (name) => ({
  name,
  description: `Runs ${name}. ${'This sentence only adds background. '.repeat(20)}`,
  parameters: { type: 'object', properties: { id: { type: 'string', title: 'Id' } }, required: ['id'] },
})
const buildServerTools = (server, toolCount) =>
  Array.from({ length: toolCount }, (_, index) => buildTool(`mcp__${server}__op_${index}`))
const TOOLS = [buildTool('bash'), ...buildServerTools('big', 120), ...buildServerTools('small', 2)]
const sandbox = new Sandbox()
const runLean = (toolList, ...args) => runCliJson(sandbox, ['lean', ...args], { input: JSON.stringify(toolList) })

test('lean reports counts per server, and --show returns the output of leanTools', () => {
  const { servers, shown, tokensBefore, tokensAfter, sharedTokens } = runLean(TOOLS, '--show')
  const expected = leanTools(TOOLS)
  assert.deepEqual(shown, { tools: expected.tools, catalog: expected.catalog })
  assert.deepEqual([tokensBefore, tokensAfter], [expected.tokensBefore, expected.tokensAfter])
  assert.deepEqual(
    servers.map(({ server, tools, deferred }) => [server, tools, deferred]),
    [
      ['big', 120, 120],
      ['small', 2, 0],
      ['(no server)', 1, 0],
    ],
  )
  assert.ok(servers[0].tokensAfter > 120 && servers[0].tokensAfter < servers[0].tokensBefore / 10)
  assert.equal(servers[2].tokensAfter, servers[2].tokensBefore)
  assert.equal(
    servers.reduce((sum, row) => sum + row.tokensAfter, sharedTokens),
    tokensAfter,
  )
})

test('lean prints a table row for each server, and --show prints the catalog', () => {
  const input = JSON.stringify(TOOLS)
  assert.match(runCli(sandbox, ['lean'], { input }).stdout, /^big +120 +0 +120 +[\d,]+ +\d+ +\d%\n.*^Total/ms)
  assert.ok(runCli(sandbox, ['lean', '--show'], { input }).stdout.startsWith(leanTools(TOOLS).catalog))
})

test('lean returns the same result for every tool list format', () => {
  const renameSchemaKey = (key) => TOOLS.map(({ parameters, ...rest }) => ({ ...rest, [key]: parameters }))
  const mcpTools = TOOLS.slice(1).map(({ parameters, ...rest }) => ({ ...rest, inputSchema: parameters }))
  const expected = runLean(TOOLS, '--show')
  const toolListFormats = [
    { model: 'any', tools: TOOLS.map((entry) => ({ type: 'function', function: entry })) },
    TOOLS.map((entry) => ({ type: 'function', ...entry })),
    renameSchemaKey('input_schema'),
    { jsonrpc: '2.0', id: 1, result: { tools: [TOOLS[0], ...mcpTools] } },
  ]
  for (const toolList of toolListFormats) assert.deepEqual(runLean(toolList, '--show'), expected)
  const inputWithBomAndCrlf = `\uFEFF${JSON.stringify(TOOLS, null, 2).replaceAll('\n', '\r\n')}`
  assert.deepEqual(runCliJson(sandbox, ['lean', '--show'], { input: inputWithBomAndCrlf }), expected)
})

test('lean uses the file name of an MCP response as its server name, and notes a nextCursor', () => {
  const reply = JSON.stringify({ tools: [{ name: 'get', inputSchema: { type: 'object' } }], nextCursor: 'b' })
  for (const file of ['github.json', 'jira.json']) sandbox.write(file, reply)
  const { shown, notes } = runCliJson(sandbox, ['lean', 'github.json', 'jira.json', '--show'])
  assert.deepEqual(
    shown.tools.map(({ name }) => name),
    ['mcp__github__get', 'mcp__jira__get'],
  )
  assert.match(notes[0], /github.json.*one page/)
})

test('lean shrinks a list without MCP tools and adds a note, and --server allows deferring it', () => {
  const { shrunk, notes } = runLean([buildTool('a'), { type: 'web_search' }], '--level', 'compact')
  assert.equal(shrunk, 1)
  assert.match(notes.join('\n'), /1 built-in tool.*include: \['\*'\]/s)
  assert.equal(runLean([buildTool('a')], '--level', 'deferred', '--server', 'x').deferred, 1)
})

test('lean applies --budget-tokens, --level, --pin and --include', () => {
  assert.equal(runLean(TOOLS, '--budget-tokens', '100000').deferred, 0)
  assert.equal(runLean(TOOLS, '--level', 'deferred', '--pin', '*_0').deferred, 120)
  assert.equal(runLean(TOOLS, '--level', 'compact', '--include', 'bash').shrunk, 1)
})

test('lean rejects a malformed, empty or oversized tool list and invalid options', () => {
  const assertInputRejected = (input, expectedError, ...args) =>
    assertRefused(runCli(sandbox, ['lean', ...args], { input }), expectedError)
  const buildNestedToolJson = (depth) => `[{"name":"deep","parameters":${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}}]`
  const buildToolListJson = (toolCount) =>
    JSON.stringify(Array.from({ length: toolCount }, (_, index) => ({ name: `t${index}`, parameters: {} })))
  assertInputRejected('[\n{"name": \n', /not JSON/)
  assertInputRejected('{"error":{"code":-1}}', /array of tools/)
  assertInputRejected('[]', /found no tools in stdin/)
  assertInputRejected('[1]', /tool 1 has no name/)
  assertInputRejected('[{"name":"a","schema":{}}]', /a has no schema/)
  assertInputRejected(JSON.stringify([buildTool('a'), buildTool('a')]), /2 tools are named a/)
  assertInputRejected(JSON.stringify(TOOLS), /level is 'tiny'/, '--level', 'tiny')
  assertInputRejected(JSON.stringify(TOOLS), /include.0 .* glob/, '--include', '[')
  for (const depth of [129, 100_000])
    assertInputRejected(buildNestedToolJson(depth), /deep is nested past the limit of 128/)
  assertInputRejected(buildToolListJson(10_001), /limit of 10,000/)
  assert.equal(runCliJson(sandbox, ['lean'], { input: buildNestedToolJson(128) }).tools, 1)
  assert.equal(runCliJson(sandbox, ['lean'], { input: buildToolListJson(10_000) }).tools, 10_000)
})
