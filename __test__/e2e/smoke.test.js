// One turn through every feature. Unlike the other tests, it also runs on harness 0.1.5-rc.1.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { runCliJson } from '../support/cli.js'
import { createLeanEntry, createMcpEntry, createOffloadEntry, Sandbox } from '../support/harness.js'
import { callDeferredTool, lookUpTools } from '../support/lean.js'
import { callTool } from '../support/model.js'
import {
  createRecallStep,
  EARLY_FOLD_CONFIG,
  getFoldRecords,
  readLargeFile,
  SOURCE,
  TARGET_LINE,
  TASK,
} from '../support/offload.js'
import { generateCode } from '../support/scripted.js'

test('a turn shrinks, recalls, guards, defers and folds, and estimate reads its log', async () => {
  const names = Array.from({ length: 8 }, (_, index) => `f${index}`)
  const sandbox = new Sandbox({
    'big.js': SOURCE,
    ...Object.fromEntries(names.map((name) => [`${name}.js`, generateCode(name)])),
  })
  const tool = 'mcp__memory__read_graph'
  const { requests, stderr } = await sandbox.run({
    rows: [createOffloadEntry(EARLY_FOLD_CONFIG), createLeanEntry({ level: 'deferred' }), createMcpEntry('memory')],
    steps: [
      readLargeFile(),
      createRecallStep({ lines: '2' }),
      callTool('write', { file_path: 'big.js', content: '' }),
      lookUpTools(tool),
      callDeferredTool(tool),
      ...names.map((name) => readLargeFile(`${name}.js`)),
    ],
    task: TASK,
  })
  const [excerpt, recalled, refusal, , graph] = requests.slice(1).map(({ last }) => last)
  assert.ok(excerpt.startsWith('[excerpt ') && excerpt.includes(TARGET_LINE))
  assert.ok(recalled.includes(`2: ${SOURCE.split('\n')[1]}`))
  assert.match(refusal, /Not written/)
  assert.match(graph, /"entities"/)
  assert.ok(getFoldRecords(requests.at(-1)).length > 0)
  assert.doesNotMatch(stderr, /^(dsh-tool-offload|lean-mode):/m)

  const estimate = runCliJson(sandbox, [
    'estimate',
    '--input-price',
    '1000000',
    '--cached-input-price',
    '0',
    '--output-price',
    '0',
  ])
  assert.deepEqual([estimate.conversations, estimate.requests, estimate.skipped], [1, requests.length, []])
  assert.equal(
    estimate.stock.cost,
    requests.reduce((sum, { usage }) => sum + usage.input, 0),
  )
})
