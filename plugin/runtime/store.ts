// Maintains the store directory. The core reads and writes the originals in it; this module does not need the core.
import { createHash } from 'node:crypto'
import { existsSync } from 'node:fs'
import { readdir, rm, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { ignoreMissingFile } from '../shared/files.js'

export const DAY_MS = 86_400_000

const STORE_FILE_PATTERN = /^[0-9a-f]{20}((\.\w+)?\.part)?$/

export class StoreDirectory {
  readonly #originalsDirectory: string
  readonly #switchesDirectory: string

  constructor(root: string) {
    this.#originalsDirectory = join(root, 'originals')
    this.#switchesDirectory = join(root, 'off')
  }

  /** Deletes the originals saved more than `ageMs` ago, and no file of another program. `dryRun` only counts them. */
  async prune(ageMs: number, { dryRun = false } = {}): Promise<{ files: number; bytes: number }> {
    const pruned = { files: 0, bytes: 0 }
    const names = (await readdir(this.#originalsDirectory).catch(ignoreMissingFile)) ?? []
    for (const name of names.filter((name) => STORE_FILE_PATTERN.test(name))) {
      const path = join(this.#originalsDirectory, name)
      const fileStats = await stat(path).catch(ignoreMissingFile)
      if (!fileStats || Date.now() - fileStats.mtimeMs < ageMs) continue
      // Removal fails on Windows while a recall has the file open, and Node retries only a recursive removal.
      if (!dryRun) await rm(path, { force: true, recursive: true, maxRetries: 3 })
      pruned.files++
      pruned.bytes += fileStats.size
    }
    return pruned
  }

  /**
   * Returns whether `sessionId` has an `/offload off` file from format 1. Newer conversations log the command instead.
   */
  isSwitchedOff(sessionId: string): boolean {
    return existsSync(join(this.#switchesDirectory, createHash('sha256').update(sessionId).digest('hex').slice(0, 32)))
  }
}
