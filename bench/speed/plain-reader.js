// The baseline for reading session logs in Node: decompress them and parse every line.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { zstdDecompressSync } from 'node:zlib'

const [logDirectory] = process.argv.slice(2)
let inputTokens = 0
for (const path of readdirSync(logDirectory, { recursive: true }).filter((path) => path.endsWith('.zstd'))) {
  // Node decompresses one frame at a time, and the harness writes one frame per batch of events.
  for (let remainingBytes = readFileSync(join(logDirectory, path)); remainingBytes.length > 0;) {
    const { buffer, engine } = zstdDecompressSync(remainingBytes, { info: true })
    for (const line of buffer.toString().split('\n'))
      if (line) inputTokens += JSON.parse(line).data?.usage?.inputTokens ?? 0
    remainingBytes = remainingBytes.subarray(engine.bytesWritten)
  }
}
console.log(inputTokens)
