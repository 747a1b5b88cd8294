// Runs the real web profile of either harness in a sandbox, against the scripted model.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { request } from 'node:http'
import { join } from 'node:path'
import { text as readText } from 'node:stream/consumers'
import { setTimeout } from 'node:timers/promises'
import { ISOLATION_PATCH } from '../../dist/host/isolation.js'
import { DSH, FULL_ACCESS, IS_RC8, IS_WHEEL, isHostAtLeast } from './harness.js'
import { startModel } from './model.js'

const TIMEOUT_MS = 120_000

/** The 0.2.1 wheel has the directory picker only nested in another package, where the web profile cannot find it. */
const PICKER_RESOLVE_HOOK = `
const PICKER = '@deepseek-ai/dsh-host-directory-picker'
require('node:module').registerHooks?.({
  resolve(name, context, next) {
    if (name !== PICKER) return next(name, context)
    const [modules] = context.parentURL.split('/@deepseek-ai/')
    const holder = modules + '/@deepseek-ai/dsh/node_modules/' + PICKER + '-browse'
    return { url: holder + '/node_modules/' + PICKER + '/lib/index.js', shortCircuit: true }
  },
})`

/** Disables the entries of 0.2.1 that are broken in the wheel or would access the network. */
const OFFLINE_PATCH = [
  ...[
    'office-to-pdf',
    'account-controller',
    'ui-settings-account',
    'ui-account-notifications',
    'deepseek-account-notifications',
  ].map((id) => ({ id, disabled: true })),
  { id: 'ui-plugin-manager', config: { registryProbeEnabled: false } },
]

/** Prints a line once a turn has ended and is flushed to the log. Runs as a plugin inside the harness. */
function logTurnEnds(ctx) {
  ctx.on('session/event', (session, { type }) => {
    const logTurnEnd = () => process.stdout.write(`turn ended: ${session.header.id}\n`)
    if (type === 'turn/end') setImmediate(() => ctx.sessions.flush(session).then(logTurnEnd))
  })
}

/** The RPC method and arguments that the page sends for each user action. */
const REQUESTS = IS_RC8
  ? {
      listPresets: () => ['agentPreset.list', {}],
      create: (request) => ['session.create', request],
      selectPreset: (sessionId, agentPreset) => ['agentPreset.select', { sessionId, agentPreset }],
      prompt: (request) => ['session.prompt', request],
      rename: (request) => ['session.rename', request],
      branch: (request) => ['session.fork', request],
    }
  : {
      listPresets: () => ['agentPresets/list', {}],
      create: (request) => ['session/create', { request }],
      selectPreset: (agentId, agentPreset) => ['agentPresets/select', { agentId, agentPreset }],
      prompt: (request) => ['session/prompt', { request: { ...request, requestId: randomUUID() } }],
      rename: (request) => ['session/rename', { request }],
      branch: (request) => ['session/fork', { request }],
    }

/** Polls `condition` and resolves to its first truthy result. */
export async function waitUntil(condition) {
  for (const deadline = Date.now() + TIMEOUT_MS; Date.now() < deadline; await setTimeout(20)) {
    const conditionResult = await condition()
    if (conditionResult) return conditionResult
  }
  throw new Error(`timed out waiting for: ${condition}`)
}

class WebAppDriver {
  /** The app's URL. On 0.2.1 it includes the token, and the page connects only while `navigator.onLine` is true. */
  url
  /** The harness's combined stdout and stderr. */
  output = ''
  #harness
  #model
  #cwd
  #cookie = ''

  constructor(harness, model, cwd) {
    this.#harness = harness
    this.#model = model
    this.#cwd = cwd
    for (const stream of [harness.stdout, harness.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => {
        this.output += text
      })
    }
  }

  /** The agent's requests to the model so far. */
  get requests() {
    return this.#model.requests.filter(({ role }) => role === 'agent')
  }

  async logIn() {
    this.url = (await this.#waitForOutput(/^dsh web: (\S+)\s/m))[1]
    const { headers } = await fetch(this.url, { redirect: 'manual' })
    this.#cookie = headers
      .getSetCookie()
      .map((cookie) => cookie.split(';')[0])
      .join('; ')
  }

  /** Calls `method` of the harness's API with `args`, as the page does. Method names differ between harnesses. */
  async call(method, args) {
    const response = await fetch(new URL(`/api/${method}`, this.url), {
      method: 'POST',
      headers: { 'content-type': 'application/json', cookie: this.#cookie, origin: new URL(this.url).origin },
      body: JSON.stringify({ type: 'client-request', rpcId: randomUUID(), method, payload: IS_RC8 ? args : { args } }),
    })
    if (!response.ok) throw new Error(`${method}: ${response.status} ${await response.text()}`)
    const { result } = await response.json()
    if (!result.ok) throw new Error(`${method}: ${result.error.message}`)
    return result.value
  }

  /** Returns the entries of the preset menu. */
  async listPresets() {
    return (await this.call(...REQUESTS.listPresets())).presets
  }

  /** Starts a conversation with `agentPreset`, and resolves to its id. */
  async open(agentPreset) {
    return (await this.call(...REQUESTS.create({ cwd: this.#cwd, agentPreset }))).sessionId
  }

  /** Sets the sidebar `title` of the conversation `sessionId`, and resolves to `sessionId`. */
  async setTitle(sessionId, title) {
    await this.call(...REQUESTS.rename({ sessionId, title }))
    return sessionId
  }

  /** Branches from the end of the conversation `sessionId`, and resolves to the branch's id. */
  async branch(sessionId) {
    return (await this.call(...REQUESTS.branch({ sessionId }))).sessionId
  }

  /** Calls the plugin's `endpoint` as its client does, and resolves to `{ value }`, `{ fault }` or `{ refused }`. */
  async callEndpoint(channel, endpoint, payload, headers) {
    const [route, method] = IS_RC8 ? [channel, endpoint] : ['api', `${channel}/${endpoint}`]
    const options = {
      method: 'POST',
      headers: { 'content-type': 'application/json', cookie: this.#cookie, ...headers },
    }
    const body = JSON.stringify({ type: 'client-request', rpcId: randomUUID(), method, payload })
    // `fetch` cannot send a Host header that differs from the host it connects to.
    const [response] = await once(request(new URL(`/${route}/${method}`, this.url), options).end(body), 'response')
    const text = await readText(response)
    return response.statusCode === 200 ? JSON.parse(text).result.value : { refused: response.statusCode }
  }

  /** Selects `agentPreset` for the conversation `sessionId`, which must not have had a turn yet. */
  selectPreset(sessionId, agentPreset) {
    return this.call(...REQUESTS.selectPreset(sessionId, agentPreset))
  }

  /** Sends `text` to `sessionId`, which may be from an earlier boot. Resolves to the turn's last request. */
  async say(sessionId, text) {
    const outputOffset = this.output.length
    const requestOffset = this.requests.length
    await this.call(...REQUESTS.prompt({ sessionId, mode: 'queue', content: [{ type: 'text', text }] }))
    await this.#waitForOutput(new RegExp(`^turn ended: ${sessionId}$`, 'm'), outputOffset)
    return this.requests.slice(requestOffset).at(-1)
  }

  async stop() {
    if (this.#isRunning) await Promise.all([once(this.#harness, 'close'), this.#harness.kill()])
    this.#model.close()
  }

  get #isRunning() {
    return this.#harness.exitCode === null && this.#harness.signalCode === null
  }

  #waitForOutput(pattern, startOffset = 0) {
    return waitUntil(() => {
      assert.ok(this.#isRunning, `dsh ended before it printed ${pattern}\n${this.output}`)
      return pattern.exec(this.output.slice(startOffset))
    })
  }
}

/** Makes the preset with native tools the default, on a host whose own default is Code Mode. */
const NATIVE_DEFAULT_PATCH = isHostAtLeast('0.4.1')
  ? [{ id: 'agent-preset-registry', config: { default: 'standard', legacyEnabled: true } }]
  : []

/**
 * Boots the web profile with the entries `rows` and with `patch` applied, runs `callback`, and stops the harness.
 * Conversations have native tools unless `keepsDefaultPreset` is set.
 * The other options are passed to `startModel`. Resolves to the result of `callback`.
 */
export async function withWeb(
  sandbox,
  { rows = [], patch = [], keepsDefaultPreset = false, env, ...script },
  callback,
) {
  const model = await startModel(script)
  const [patchFile, preload] = ['web.yml', 'find-picker.cjs'].map((name) => join(sandbox.root, name))
  const insert = [...rows, sandbox.createPluginEntry(logTurnEnds, { inject: ['sessions'] })]
  const basePatch = [
    ...ISOLATION_PATCH,
    ...(IS_RC8 ? [] : OFFLINE_PATCH),
    ...(keepsDefaultPreset ? [] : NATIVE_DEFAULT_PATCH),
  ]
  writeFileSync(patchFile, JSON.stringify([...basePatch, ...patch, { insert }]))
  writeFileSync(preload, PICKER_RESOLVE_HOOK)
  const args = ['--profile', 'web', '--patch', patchFile, '--no-open', '--host', '127.0.0.1', '--port', '0']
  const hookEnvironment = IS_WHEEL ? { NODE_OPTIONS: `--require ${JSON.stringify(preload)}` } : {}
  const options = {
    cwd: sandbox.project,
    env: { ...sandbox.getEnvironment(model.url), ...FULL_ACCESS, ...hookEnvironment, ...env },
  }
  const web = new WebAppDriver(spawn(DSH[0], [...DSH.slice(1), ...args], options), model, sandbox.project)
  try {
    await web.logIn()
    return await callback(web)
  } finally {
    await web.stop()
  }
}
