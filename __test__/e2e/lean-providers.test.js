// How the harness's adapters for Anthropic, OpenAI and Gemini convert the plugin's tool declarations.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { isHostAtLeast } from '../support/harness.js'
import { findIntroducedForms, findUnsupportedForms, ROUTE_NAMES, sendToProviders } from '../support/providers.js'

const buildObjectSchema = (properties, extraKeywords) => ({ type: 'object', properties, ...extraKeywords })
const buildOptionalSchema = (schema) => ({ anyOf: [schema, { type: 'null' }], default: null, title: 'Optional' })
const pointSchema = buildObjectSchema({
  x: { type: 'number', description: 'Across, in pixels.' },
  y: { type: 'number' },
})

const SCHEMAS = {
  unions: buildObjectSchema({
    tags: buildOptionalSchema({ type: 'array', items: { type: 'string' } }),
    sort: buildOptionalSchema({ type: 'string', enum: ['up', 'down'] }),
  }),
  repeated: buildObjectSchema({ from: pointSchema, via: pointSchema, to: pointSchema }),
  defined: buildObjectSchema(
    { from: { $ref: '#/$defs/P' }, to: buildOptionalSchema({ $ref: '#/$defs/P' }) },
    { $defs: { P: pointSchema } },
  ),
  tree: buildObjectSchema({
    tree: buildObjectSchema({ children: { type: 'array', items: { $ref: '#/properties/tree' } } }),
  }),
  open: buildObjectSchema({ body: { type: 'object', additionalProperties: true } }),
}
const description = `Does it.\n${'        A line of a docstring.\n'.repeat(10)}`
const TOOLS = Object.entries(SCHEMAS).map(([name, parameters]) => ({
  name: `mcp__s__${name}`,
  description,
  parameters,
}))

test('no level introduces a schema form that a provider rejects, or a dangling reference', async () => {
  const sentSchemas = await sendToProviders(TOOLS)
  // The adapter of older hosts drops `$defs`, which shows that the check can find a dangling reference.
  const hasDanglingReference = findUnsupportedForms(sentSchemas.stock.anthropic.get('mcp__s__defined')).has(
    'a dangling reference',
  )
  assert.ok(hasDanglingReference || isHostAtLeast('0.2.2'))
  for (const route of ROUTE_NAMES) {
    for (const level of ['lossless', 'compact', 'contract']) {
      for (const { name, parameters } of TOOLS) {
        assert.deepEqual(
          findIntroducedForms(sentSchemas[level][route].get(name), parameters),
          [],
          `${name}, ${level}, ${route}`,
        )
      }
    }
    assert.deepEqual([...findUnsupportedForms(sentSchemas.deferred[route].get('lean_call'))], [])
  }
})
