// The files that a decision leaves in the store while it waits for a worker, and afterwards.
import assert from 'node:assert/strict'
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { ScriptedConversation } from '../support/scripted.js'

const LOG = Array.from({ length: 2000 }, (_, index) => `entry number ${index + 1}\n`).join('')

const createConversation = () => new ScriptedConversation({ strategy: 'worker' }).addUserMessage('Find entry 7')
const listStoredFiles = (scripted) => readdirSync(join(scripted.root, 'originals'))

/** Resolves to the `PendingDecision` for `LOG`, after checking that the original is written but not committed. */
async function startDecision(scripted) {
  const { question } = await scripted.decide('search', { path: 'a' }, LOG)
  assert.match(listStoredFiles(scripted).join(), /^[0-9a-f]{20}\.\w+\.part$/)
  return question.hearing
}

test('submitResponse commits the original of an excerpt', async () => {
  const scripted = createConversation()
  const { replacement } = await (await startDecision(scripted)).submitResponse('KEEP: 7')
  const [id, ...otherFiles] = listStoredFiles(scripted)
  assert.deepEqual(otherFiles, [])
  assert.ok(replacement.text.includes(id))
})

test('submitResponse without a response deletes the uncommitted original', async () => {
  const scripted = createConversation()
  const { reason } = await (await startDecision(scripted)).submitResponse()
  assert.equal(reason, 'worker-kept-all')
  assert.deepEqual(listStoredFiles(scripted), [])
})

test('the second of two concurrent submitResponse calls rejects', async () => {
  const pendingDecision = await startDecision(createConversation())
  const firstSubmission = pendingDecision.submitResponse('KEEP: 7')
  await assert.rejects(pendingDecision.submitResponse('KEEP: 8'), /submitResponse was already called/)
  assert.match((await firstSubmission).replacement.text, /entry number 7\n/)
})

test('a garbage-collected PendingDecision deletes the uncommitted original', async () => {
  setFlagsFromString('--expose-gc')
  const collectGarbage = runInNewContext('gc')
  const scripted = createConversation()
  await startDecision(scripted).then(() => {})
  for (let attempt = 0; attempt < 100 && listStoredFiles(scripted).length > 0; attempt++) {
    await sleep(10)
    collectGarbage()
  }
  assert.deepEqual(listStoredFiles(scripted), [])
})
