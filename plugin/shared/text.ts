// Encodes text for the core without blocking the event loop.
import { setImmediate as nextTurn } from 'node:timers/promises'

/** Processing this many characters takes about a millisecond. The event loop runs between chunks. */
export const CHUNK_CHARS = 2 ** 18

export async function encodeText(text: string): Promise<Buffer> {
  if (text.length <= CHUNK_CHARS) return Buffer.from(text)
  // A UTF-16 code unit takes at most three bytes. Unwritten pages are never committed, so allocating the maximum is
  // cheaper than concatenating chunks.
  const bytes = Buffer.allocUnsafeSlow(3 * text.length)
  let byteCount = 0
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = start + CHUNK_CHARS
    // Do not split a surrogate pair.
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end++
    byteCount += bytes.write(text.slice(start, end), byteCount)
    await nextTurn()
  }
  return bytes.subarray(0, byteCount)
}
