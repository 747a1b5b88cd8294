// Converts the recorded conversations to scripted model steps and to the session logs that the harness would write.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gunzipSync } from 'node:zlib'

export const BYTES_PER_TOKEN = 3.8
/** The fraction of the logged output tokens that is counted, since other tokenizers produce more tokens. */
const OUTPUT_TOKEN_RATIO = 0.85
/** The plugin's token estimate for this text is also about 3.8 bytes per token. */
const FILLER = 'so we ask if the other tests do it too, and then move on. '

const getByteLength = (text) => Buffer.byteLength(text)

export const generateFiller = (byteCount) =>
  FILLER.repeat(Math.ceil(Math.max(0, byteCount) / FILLER.length)).slice(0, Math.max(0, byteCount))

/** Adds `stockText` to `call`: the harness truncates every long result except a `read` to its head and tail. */
function addBaselineText(call) {
  const { tool, text } = call
  const isUntruncated = tool === 'read' || text.length <= 50_000
  return { ...call, stockText: isUntruncated ? text : `${text.slice(0, 24_900)}\n[...]\n${text.slice(-24_900)}` }
}

function buildStep({
  user,
  injected_bytes: injected,
  say: assistantText,
  thinking_chars: thinkingChars,
  usage,
  calls,
}) {
  const visibleBytes =
    getByteLength(assistantText) + calls.reduce((sum, call) => sum + getByteLength(JSON.stringify(call.arguments)), 0)
  const reasoning = Math.max(
    thinkingChars,
    Math.round(OUTPUT_TOKEN_RATIO * (usage?.output ?? 0) * BYTES_PER_TOKEN - visibleBytes),
  )
  return {
    user,
    injected: generateFiller(injected),
    say: assistantText,
    reasoning: generateFiller(reasoning),
    calls: calls.map(addBaselineText),
  }
}

/** Returns the top-level conversations in the `.jsonl.gz` `file`, as `{ id, steps }`. */
export function readConversations(file) {
  const records = gunzipSync(readFileSync(file)).toString().trim().split('\n').map(JSON.parse)
  return records.filter(({ parent }) => !parent).map(({ id, requests }) => ({ id, steps: requests.map(buildStep) }))
}

/** Serializes a conversation as a log in format 4. Timestamps are one second apart, so the cache never expires. */
export function serializeLog({ id, steps }, { system, tools }) {
  const events = []
  const addEvent = (type, data, isMessage = true) =>
    events.push({
      type,
      seq: events.length,
      time: 1.8e12 + events.length * 1000,
      data,
      ...(isMessage && { surfaceOp: 'append' }),
    })
  const toBlocks = (text, type = 'text') => (text ? [{ type, text }] : [])
  addEvent('system/message', { message: { role: 'system', content: toBlocks(system) } })
  addEvent(
    'request/header',
    { header: { config: { provider: 'deepseek-official', model: 'deepseek-flash' }, tools } },
    false,
  )
  for (const [stepIndex, { user, injected, say: assistantText, reasoning, calls }] of steps.entries()) {
    for (const userText of user)
      addEvent('user/message', { role: 'user', content: toBlocks(userText), source: { kind: 'user' } })
    if (injected) addEvent('user/message', { role: 'user', content: toBlocks(injected), source: { kind: 'notice' } })
    const formatCallId = (index) => `call_${stepIndex}_${index}`
    const blocks = calls.map(({ tool, arguments: args }, index) => ({
      type: 'tool-call',
      id: formatCallId(index),
      name: tool,
      arguments: JSON.stringify(args),
    }))
    addEvent('assistant/message', {
      message: {
        role: 'assistant',
        content: [...toBlocks(reasoning, 'reasoning'), ...toBlocks(assistantText), ...blocks],
      },
    })
    for (const [index, call] of calls.entries()) {
      addEvent('tool/result', {
        message: {
          role: 'tool',
          toolCallId: formatCallId(index),
          content: toBlocks(call.stockText),
          isError: call.is_error,
        },
      })
    }
    addEvent('step/end', {}, false)
  }
  return [{ type: 'session', version: 4, id, cwd: '/project' }, ...events]
    .map((event) => `${JSON.stringify(event)}\n`)
    .join('')
}

/** Writes one log per item of `conversations`, in order, to `logDirectory` in the harness's layout. */
export function writeLogs(logDirectory, conversations, requestHeader) {
  for (const [index, conversation] of conversations.entries()) {
    const sessionDirectory = join(logDirectory, 'project', String(index).padStart(4, '0'))
    mkdirSync(sessionDirectory, { recursive: true })
    writeFileSync(join(sessionDirectory, 'session.v4.jsonl'), serializeLog(conversation, requestHeader))
  }
  return logDirectory
}
