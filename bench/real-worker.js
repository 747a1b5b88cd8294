// Calls a real model at an OpenAI-compatible URL, and scores it as a worker.
import { ScriptedConversation } from '../__test__/support/scripted.js'
import { computeRecall } from './data.js'

export async function requestCompletion(messages, { url, key = 'none', model = 'deepseek-v4-flash' }) {
  const response = await fetch(`${url.replace(/\/$/, '')}/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', authorization: `Bearer ${key}` },
    body: JSON.stringify({ model, messages, temperature: 0, max_tokens: 300 }),
  })
  if (!response.ok) throw new Error(`${url} answered ${response.status}: ${await response.text()}`)
  return (await response.json()).choices[0].message.content ?? ''
}

/** Returns the outcome of the worker's response to `sample`, and for an excerpt its recall and byte ratio. */
export async function scoreWorker(sample, options) {
  const routing = { mode: 'denylist', thresholds: { minBytes: 1 } }
  const scripted = new ScriptedConversation({ strategy: 'worker', routing, payload: { maxBytes: options.maxBytes } })
  // Clear `offset` and `limit`, since a ranged read would pass through unmodified.
  const args = { ...sample.arguments, offset: undefined, limit: undefined }
  scripted.addUserMessage(sample.task).addReply(sample.tool, args, sample.intent)
  const { question: workerRequest, reason: skipReason } = await scripted.decide(sample.tool, args, sample.text)
  if (!workerRequest) return { verdict: skipReason }
  const messages = [
    { role: 'system', content: workerRequest.system },
    { role: 'user', content: workerRequest.prompt },
  ]
  const { replacement, reason, rejection } = await workerRequest.hearing.submitResponse(
    await requestCompletion(messages, options),
  )
  if (!replacement) return { verdict: rejection ?? reason }
  const byteRatio = Buffer.byteLength(replacement.text) / Buffer.byteLength(sample.text)
  return { verdict: 'excerpt', recall: computeRecall(sample, replacement.text), share: byteRatio }
}
