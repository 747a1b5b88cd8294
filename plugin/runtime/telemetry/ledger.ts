// Writes the ledger: events as JSON Lines in the store directory. Several processes may append to it concurrently.
import {
  closeSync,
  fstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'

export const LEDGER_FORMAT = 2

const CURRENT_FILE_NAME = 'ledger.jsonl'
const FILE_NAME_PATTERN = /^ledger(-\d+-\d+)?\.jsonl$/
const SEGMENT_COUNT = 4
const MAX_BYTES = 32 * 2 ** 20

/** Returns the ledger files in `storeDirectory`, oldest first: `-` sorts before `.`, so the current file is last. */
const listLedgerFiles = (storeDirectory: string): string[] =>
  readdirSync(storeDirectory)
    .filter((name) => FILE_NAME_PATTERN.test(name))
    .sort()
    .map((name) => join(storeDirectory, name))

/** Appends `lines` to the ledger in `storeDirectory`. Synchronous, so that it can run while the process exits. */
export function appendLines(storeDirectory: string, lines: string, maxBytes = MAX_BYTES): void {
  mkdirSync(storeDirectory, { recursive: true, mode: 0o700 })
  const fileDescriptor = openSync(join(storeDirectory, CURRENT_FILE_NAME), 'a+', 0o600)
  let size: number
  try {
    size = fstatSync(fileDescriptor).size
    const lastByte = Buffer.from('\n')
    if (size > 0) readSync(fileDescriptor, lastByte, 0, 1, size - 1)
    // A killed process may have left an incomplete line, which must not be joined with the first new line.
    writeFileSync(fileDescriptor, lastByte.includes('\n') ? lines : `\n${lines}`)
    size += lines.length
  } finally {
    closeSync(fileDescriptor)
  }
  if (size > maxBytes / SEGMENT_COUNT) rotateLedger(storeDirectory, maxBytes)
}

function rotateLedger(storeDirectory: string, maxBytes: number): void {
  try {
    // The name is unique, so that concurrent rotations by two processes overwrite no file.
    renameSync(
      join(storeDirectory, CURRENT_FILE_NAME),
      join(storeDirectory, `ledger-${Date.now()}-${process.hrtime.bigint()}.jsonl`),
    )
  } catch {
    // Another process has just rotated the file or, on Windows, has it open. The next append retries.
    return
  }
  let remainingBytes = maxBytes - maxBytes / SEGMENT_COUNT
  for (const path of listLedgerFiles(storeDirectory).reverse()) {
    remainingBytes -= statSync(path, { throwIfNoEntry: false })?.size ?? 0
    if (remainingBytes < 0) rmSync(path, { force: true })
  }
}
