// Captures the requests of the harness's provider adapters on loopback, and finds schema forms that providers reject.
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { createLeanEntry, Sandbox } from './harness.js'

/** For each route: its API, and a function that reads the `[name, schema]` pairs from a request body. */
const ROUTES = {
  anthropic: { api: 'anthropic-messages', read: ({ tools }) => tools.map((tool) => [tool.name, tool.input_schema]) },
  'openai-chat': {
    api: 'openai-completions',
    read: ({ tools }) => tools.map(({ function: tool }) => [tool.name, tool.parameters]),
  },
  'openai-responses': {
    api: 'openai-responses',
    read: ({ tools }) => tools.map((tool) => [tool.name, tool.parameters]),
  },
  google: { read: ({ tools }) => tools[0].functionDeclarations.map((tool) => [tool.name, tool.parametersJsonSchema]) },
}

/** The `lean-mode` config for each level. `stock` does not load the entry. */
export const LEVELS = {
  stock: undefined,
  lossless: { budgetTokens: 10_000_000 },
  compact: { level: 'compact' },
  contract: { level: 'contract' },
  deferred: { level: 'deferred' },
}

/** Sends one prompt for each of `input.levels` and `input.routes`. Runs inside the harness. */
async function promptEachRoute({ ctx, load, input }) {
  const { readFileSync } = await import('node:fs')
  const output = { schema: { type: 'string' }, render: () => [] }
  for (const tool of JSON.parse(readFileSync(input.tools)))
    ctx.tools.register({ ...tool, output, execute: async () => '' })
  for (const [level, config] of input.levels) {
    const unload = config && (await load(input.row, config))
    for (const provider of input.routes) {
      const sessionId = `${level}-${provider}`
      const agentOptions = { provider, model: 'any' }
      const { agent, dispose } = await ctx.agents.create({ sessionId, meta: { cwd: process.cwd() }, agentOptions })
      const content = [{ type: 'text', text: `ASKED ${level} ${provider}.` }]
      agent.followup({ id: sessionId, role: 'user', content, source: { kind: 'user' } })
      await agent.whenIdle()
      await dispose()
    }
    await unload?.()
  }
}

/** Returns the schemas that the providers receive for `tools`, as `[level][route]`, each a map keyed by tool name. */
export async function sendToProviders(tools) {
  const sentSchemas = Object.fromEntries(Object.keys(LEVELS).map((level) => [level, {}]))
  const server = createServer(async (request, response) => {
    const body = await json(request)
    const [, level, route] = /ASKED (\S+) (\S+)\./.exec(JSON.stringify(body))
    if (body.tools) sentSchemas[level][route] = new Map(ROUTES[route].read(body))
    response.writeHead(400, { 'content-type': 'application/json' }).end('{"error":{"message":"only listening"}}')
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const sharedConfig = {
    baseURL: `http://127.0.0.1:${server.address().port}`,
    apiKeyEnv: 'SCRIPTED_KEY',
    models: [{ id: 'any', contextWindow: 10_000_000 }],
  }
  const providers = Object.fromEntries(
    Object.entries(ROUTES).map(([route, { api }]) => [route, { ...sharedConfig, api }]),
  )
  const sandbox = new Sandbox()
  const file = join(sandbox.root, 'tools.json')
  writeFileSync(file, JSON.stringify(tools))
  try {
    await sandbox.run({
      patch: [{ id: 'llm-pi-ai', config: { providers } }],
      env: { SCRIPTED_KEY: 'scripted' },
      drive: promptEachRoute,
      input: { tools: file, row: createLeanEntry().name, levels: Object.entries(LEVELS), routes: Object.keys(ROUTES) },
    })
  } finally {
    server.close().closeAllConnections()
  }
  return sentSchemas
}

export const ROUTE_NAMES = Object.keys(ROUTES)

const resolveReference = (root, { $ref }) =>
  $ref
    .split('/')
    .slice(1)
    .reduce((parent, key) => parent?.[key], root)

/** Returns the forms in the schema `root` that some provider rejects or misinterprets. */
export function findUnsupportedForms(root) {
  const forms = new Set()
  const subschemas = new Set([root])
  for (const subschema of subschemas) {
    const hasKeyword = (...keywords) => keywords.some((keyword) => keyword in subschema)
    const formChecks = {
      'a type list': Array.isArray(subschema.type),
      'null in an enum': subschema.enum?.includes(null),
      'an array without items': subschema.type === 'array' && !hasKeyword('items'),
      'a bare object': subschema.type === 'object' && !hasKeyword('properties', 'additionalProperties'),
      'no type': !hasKeyword('type', 'enum', 'const', 'anyOf', 'oneOf', 'allOf', '$ref'),
      [`a reference to ${subschema.$ref}`]: hasKeyword('$ref'),
      'a dangling reference': hasKeyword('$ref') && resolveReference(root, subschema) === undefined,
    }
    for (const [form, isPresent] of Object.entries(formChecks)) if (isPresent) forms.add(form)
    const children = ['items', 'anyOf', 'oneOf', 'allOf', 'additionalProperties'].flatMap(
      (keyword) => subschema[keyword],
    )
    for (const child of [
      ...children,
      ...Object.values(subschema.properties ?? {}),
      hasKeyword('$ref') && resolveReference(root, subschema),
    ]) {
      if (child && typeof child === 'object') subschemas.add(child)
    }
  }
  return forms
}

/** Returns the unsupported forms, such as a dangling reference, that `received` has and `original` lacks. */
export function findIntroducedForms(received, original) {
  const originalForms = findUnsupportedForms(original)
  // The `items` schema added to such an array cannot have a type.
  if (originalForms.has('an array without items')) originalForms.add('no type')
  return [...findUnsupportedForms(received)].filter((form) => !originalForms.has(form))
}
