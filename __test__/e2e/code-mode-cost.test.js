// The cost of a Code Mode conversation with both entries, compared with the same conversation without them.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import {
  CODE_MODE,
  createLeanEntry,
  createMcpEntry,
  createOffloadEntry,
  FULL_ACCESS,
  isHostAtLeast,
  Sandbox,
} from '../support/harness.js'
import { getWarnings } from '../support/install.js'
import { getCachePrefix } from '../support/lean.js'
import { runCode } from '../support/model.js'

const MAX_OVERHEAD_BYTES = 600
const STEPS = [1, 2, 3].map((number) => runCode(`console.log(${number})`))

/** Returns the run without the plugin and the run with it, each with the MCP servers that `buildServers` returns. */
function runBaselineAndPlugin(buildServers) {
  const runVariant = (pluginEntries) => {
    const sandbox = new Sandbox()
    const rows = [...buildServers(sandbox), ...pluginEntries]
    return sandbox.run({ rows, env: { ...CODE_MODE, ...FULL_ACCESS }, steps: STEPS })
  }
  return Promise.all([runVariant([]), runVariant([createOffloadEntry(), createLeanEntry()])])
}

function assertConstantPrefix(run) {
  assert.deepEqual(getWarnings(run), [])
  assert.equal(run.requests.length, STEPS.length + 1)
  assert.equal(new Set(run.requests.map(getCachePrefix)).size, 1)
}

const getLastRequestBytes = ({ requests }) => Buffer.byteLength(requests.at(-1).raw)

test('without MCP tools the prompt never changes, and grows only by the binding of offload_recall', async () => {
  const [baseline, run] = await runBaselineAndPlugin(() => [])
  assertConstantPrefix(run)
  assert.doesNotMatch(run.requests[0].system, /lean_(search|call)/)
  const overheadBytes = getLastRequestBytes(run) - getLastRequestBytes(baseline)
  assert.ok(overheadBytes < MAX_OVERHEAD_BYTES, `the overhead is ${overheadBytes} bytes`)
})

test('with three MCP servers the prompt never changes, and bindings over the budget are deferred', async () => {
  const [baseline, run] = await runBaselineAndPlugin(({ project }) => [
    createMcpEntry('everything'),
    createMcpEntry('filesystem', project),
    createMcpEntry('memory'),
  ])
  assertConstantPrefix(run)
  // Earlier releases declare the arguments of these tools as `unknown`, so their bindings fit the default budget.
  const areBindingsOverBudget = isHostAtLeast('0.4.0')
  const baselineBytes = getLastRequestBytes(baseline)
  const maxBytes = areBindingsOverBudget ? 0.8 * baselineBytes : baselineBytes + MAX_OVERHEAD_BYTES
  assert.ok(getLastRequestBytes(run) < maxBytes, `${getLastRequestBytes(run)} bytes is not under ${maxBytes}`)
})
