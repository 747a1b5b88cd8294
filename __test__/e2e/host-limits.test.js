// The limits that the plugin reads from the host, compared with what the host does.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { createOffloadEntry, FULL_ACCESS, IS_RC8, Sandbox } from '../support/harness.js'
import { callTool } from '../support/model.js'
import { parseExcerptId, SOURCE, TASK } from '../support/offload.js'

const buildSpillPatch = (characterCount) => [
  { id: 'spill-policy', config: IS_RC8 ? { maxInlineBytes: characterCount } : { maxInlineTokens: characterCount / 4 } },
]

/** Runs one turn that reads a file, and returns the host's limits and whether it started a compaction. */
async function runWithReportedTokens(inputTokens, patch) {
  const steps = [1, 2].map((offset) => ({
    ...callTool('read', { file_path: 'big.js', offset, limit: 100 }),
    usage: { input: inputTokens, output: 1 },
  }))
  const { returned } = await new Sandbox({ 'big.js': SOURCE }).run({
    patch,
    steps,
    input: { module: import.meta.resolve('../../dist/host/limits.js') },
    drive: async ({ ctx, open, input }) => {
      const events = []
      ctx.on('session/event', (_, event) => void events.push(event))
      const { agent, say } = await open()
      await say(input.task)
      return {
        ...(await import(input.module)).readHostLimits(ctx, agent.session),
        windowTokens: events.find(({ type }) => type === 'request/context').data.contextWindow,
        hasCompacted: events.some(({ type }) => type === 'compaction/start'),
      }
    },
  })
  return returned
}

test('the host compacts 2% above the threshold that the plugin reads, and not 2% below it', async () => {
  // With the default retention, older hosts find nothing to compact in so short a conversation.
  const patch = [{ id: 'compaction-basic', config: { retainTokens: 1 } }]
  const { compaction, windowTokens } = await runWithReportedTokens(1000, patch)
  const threshold = Math.min(compaction.thresholdRatio * windowTokens, windowTokens - compaction.reservedTokens)
  const runs = await Promise.all(
    [0.98, 1.02].map((ratio) => runWithReportedTokens(Math.round(ratio * threshold), patch)),
  )
  assert.deepEqual(
    runs.map(({ hasCompacted }) => hasCompacted),
    [false, true],
  )
})

test('a 30 KB command output becomes an excerpt only if the configured spill limit would truncate it', async () => {
  const runCommand = (patch) =>
    new Sandbox({ 'big.js': SOURCE }).run({
      rows: [createOffloadEntry()],
      patch,
      env: FULL_ACCESS,
      task: TASK,
      steps: [callTool('bash', { command: 'head -c 30000 big.js', description: 'Print' })],
    })
  const [defaultRun, loweredRun] = await Promise.all([runCommand([]), runCommand(buildSpillPatch(24_000))])
  assert.equal(parseExcerptId(defaultRun.results[0]), undefined)
  assert.ok(parseExcerptId(loweredRun.results[0]))
})
