// The Rust core, usable without the harness. Types and docs are in index.d.ts.
import { loadAddon } from './loader.js'

const SCRATCH_BUFFER_BYTES = 2 ** 20
const TYPICAL_TOOL_BYTES = 2000
const NEWLINE = 0x0a

let binding
let scratchBuffer

export function native() {
  binding ??= loadAddon()
  return binding
}

export function toJson(value) {
  const json = JSON.stringify(value)
  // `JSON.stringify` escapes a lone surrogate, which a Rust string cannot represent.
  return json.includes('\\ud')
    ? json.replace(/\\(ud[89a-f]..|.)/g, (match, code) => (code.length > 1 ? '\ufffd' : match))
    : json
}

/** Returns `text` as UTF-8, valid until the next call. Reusing one buffer avoids a length pass and an allocation. */
function encodeUtf8(text) {
  if (typeof text !== 'string') throw new TypeError(`text must be a string, not ${typeof text}`)
  scratchBuffer ??= Buffer.allocUnsafeSlow(SCRATCH_BUFFER_BYTES)
  // Allocating for the worst case is cheaper than computing the length, since unwritten pages use no memory.
  const buffer = 3 * text.length > SCRATCH_BUFFER_BYTES ? Buffer.allocUnsafeSlow(3 * text.length) : scratchBuffer
  return buffer.subarray(0, buffer.write(text))
}

export function estimateTokens(text) {
  return native().estimateTokens(encodeUtf8(text))
}

export function extract(text, { tool = '', arguments: args, task, intent, keep = 0.25, id } = {}) {
  if (!(keep > 0 && keep <= 1)) throw new RangeError(`keep must be above 0 and at most 1, not ${keep}`)
  const request = toJson({ call: { tool, arguments: args }, task: task ?? '', intent: intent ?? '', id })
  return native().extract(encodeUtf8(text), request, keep)
}

export function toLines(tools) {
  if (!Array.isArray(tools)) throw new TypeError(`invalid tools: expected an array, not ${typeof tools}`)
  // Encode each tool separately. In a joined string, one Chinese tool would force the slow two-byte representation.
  let bytes = Buffer.allocUnsafe(TYPICAL_TOOL_BYTES * tools.length)
  let endOffset = 0
  for (const tool of tools) {
    const line = JSON.stringify(tool) ?? 'null'
    const requiredBytes = endOffset + 3 * line.length + 1
    if (requiredBytes > bytes.length) bytes = Buffer.concat([bytes.subarray(0, endOffset)], 2 * requiredBytes)
    endOffset += bytes.write(line, endOffset)
    bytes[endOffset++] = NEWLINE
  }
  return bytes.subarray(0, endOffset)
}

export function leanTools(tools, options = {}) {
  return JSON.parse(native().leanTools(toLines(tools), JSON.stringify(options)))
}

export function searchTools(tools, query, limit) {
  const names = native().searchTools(toLines(tools), query, limit)
  return names.map((name) => ({ name }))
}

export function checkArguments(tool, args) {
  const message = native().checkArguments(JSON.stringify(tool), JSON.stringify(args) ?? 'null')
  return message === null ? { valid: true } : { valid: false, message }
}
