// The schema functions of the public core, from Node.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { checkArguments, leanTools, searchTools } from '../../index.js'

const buildTool = (name, description, properties = {}) => ({
  name,
  description,
  parameters: { type: 'object', properties },
})

test('searchTools searches the given tool list, not a cached one', () => {
  assert.deepEqual(searchTools([buildTool('a', 'Feeds a zebra.')], 'zebra', 5), [{ name: 'a' }])
  assert.deepEqual(searchTools([buildTool('b', 'Feeds a zebra.')], 'zebra', 5), [{ name: 'b' }])
  assert.deepEqual(searchTools([buildTool('b', 'Feeds a zebra.')], 'zebra', 0), [])
  assert.deepEqual(searchTools([], 'zebra', 5), [])
})

test('checkArguments uses the given schema, not a cached one with the same name', () => {
  assert.deepEqual(checkArguments(buildTool('t', '', { a: { type: 'number' } }), { a: 1 }), { valid: true })
  assert.match(checkArguments(buildTool('t', '', { a: { type: 'string' } }), { a: 1 }).message, /arguments\/a/)
})

test('leanTools, searchTools and checkArguments accept lone surrogates', () => {
  const tools = [buildTool('mcp__s__t', 'Feeds a zebra \ud83d. More.', { a: { enum: ['\ud83d'] } })]
  assert.deepEqual(leanTools(tools, { previous: { tools, catalog: '\ud83d' } }).tools, tools)
  assert.deepEqual(searchTools(tools, 'zebra \ud83d', 1), [{ name: 'mcp__s__t' }])
  assert.ok(checkArguments(tools[0], { a: '\ud83d' }).valid)
})

test('an invalid level throws an error with the value and the allowed values', () => {
  assert.throws(() => leanTools([], { level: 'tiny' }), /`tiny`, expected one of `auto`/)
})
