// A smoke test of the profiles that a client drives over JSON-RPC on stdio: ACP and the SDKs.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { test } from 'node:test'
import { startModelServer } from '../../dist/cli/live/model-server.js'
import { FEATURES, RESULT_CONFIG, SCHEMA_CONFIG, Scenario, TASK } from '../../dist/cli/live/scenario.js'
import { ISOLATION_PATCH } from '../../dist/host/isolation.js'
import {
  createLeanEntry,
  createOffloadEntry,
  createProbeEntry,
  DSH,
  FULL_ACCESS,
  IS_RC8,
  isHostAtLeast,
  Sandbox,
} from '../support/harness.js'
import { getWarnings } from '../support/install.js'
import { waitUntil } from '../support/web.js'

const PROMPT = [{ type: 'text', text: TASK }]

async function promptOverAcp(sendRequest, cwd) {
  await sendRequest('initialize', { protocolVersion: 1, clientCapabilities: {} })
  const { sessionId } = await sendRequest('session/new', { cwd, mcpServers: [] })
  await sendRequest('session/prompt', { sessionId, prompt: PROMPT })
}

async function promptOverSdk(sendRequest, cwd) {
  await sendRequest('initialize', { cwd, provider: 'deepseek-official', model: 'deepseek-flash' })
  await sendRequest('session/prompt', { sessionId: 'smoke-test', contentBlocks: PROMPT })
}

const PROFILES = {
  acp: { sendPrompt: promptOverAcp, skip: IS_RC8 },
  sdk: { sendPrompt: promptOverSdk, skip: IS_RC8 },
  // This profile turns off `read` and `write`, which the scenario calls.
  'sdk-minimal': { sendPrompt: promptOverSdk, skip: !isHostAtLeast('0.4.0'), patch: [{ id: 'tool-fs', config: {} }] },
  'sdk-preset': { sendPrompt: promptOverSdk, skip: !isHostAtLeast('0.4.0') },
}

/** Returns a function that sends a JSON-RPC request to `harness`. It rejects if a line of stdout is not JSON. */
function connectRpc(harness, getStderr) {
  const lines = createInterface({ input: harness.stdout })[Symbol.asyncIterator]()
  let lastId = 0
  return async (method, params) => {
    const id = ++lastId
    harness.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`)
    while (true) {
      const { value, done } = await lines.next()
      assert.ok(!done, `dsh exited before it answered ${method}\n${getStderr()}`)
      const message = JSON.parse(value)
      if (message.id !== id || message.method) continue
      assert.equal(message.error, undefined)
      return message.result
    }
  }
}

for (const [profile, { sendPrompt, skip, patch = [] }] of Object.entries(PROFILES)) {
  const options = { skip: skip && 'this harness has no such profile with file tools' }
  test(`every feature works in the ${profile} profile, without a warning`, options, async (context) => {
    const sandbox = new Sandbox()
    const scenario = new Scenario(sandbox.project)
    const model = await startModelServer(scenario.script)
    context.after(model.close)
    const patchFile = join(sandbox.root, 'patch.yml')
    const insert = [createOffloadEntry(RESULT_CONFIG), createLeanEntry(SCHEMA_CONFIG), createProbeEntry()]
    writeFileSync(patchFile, JSON.stringify([...ISOLATION_PATCH, ...patch, { insert }]))
    const env = { ...sandbox.getEnvironment(model.url), ...FULL_ACCESS }
    const args = [...DSH.slice(1), '--profile', profile, '--patch', patchFile]
    const harness = spawn(DSH[0], args, { cwd: sandbox.project, env })
    const exited = once(harness, 'close')
    context.after(() => harness.kill() && exited)
    let stderr = ''
    harness.stderr.on('data', (chunk) => {
      stderr += chunk
    })

    await sendPrompt(
      connectRpc(harness, () => stderr),
      sandbox.project,
    )
    await waitUntil(() => scenario.isComplete)
    assert.deepEqual(
      FEATURES.map((feature) => [feature, scenario.failures.get(feature)]),
      FEATURES.map((feature) => [feature, null]),
    )
    assert.deepEqual(getWarnings({ stderr }), [])
  })
}
