// Updates the user's patch files, and makes the running harness reload the plugin entries.
import { utimes } from 'node:fs/promises'
import { setTimeout as delay } from 'node:timers/promises'
import { updateFile } from '../shared/files.js'
import type { Context } from './types.js'

const RELOAD_TIMEOUT_MS = 10_000
const INITIAL_TIMEOUT_MS = 500
const POLL_INTERVAL_MS = 25

/** The `hmr` service. Absent on 0.1. */
interface Reloader {
  runExclusive?(work: () => Promise<void>): Promise<void>
  reconcileProfile?(): Promise<unknown>
}

/**
 * Applies `transforms`, which maps each file to a text transform. Resolves to whether `isLoaded` became true in time.
 */
export async function updatePatchFiles(
  ctx: Context,
  transforms: Map<string, (text: string) => string>,
  isLoaded: () => boolean,
): Promise<boolean> {
  const reloader = ctx.get<Reloader>('hmr')
  async function writePatches(): Promise<void> {
    for (const [file, transform] of transforms) await updateFile(file, transform)
    // The harness's watcher would reload too, but only after two seconds. If this fails, `isLoaded` stays false.
    await reloader?.reconcileProfile?.().catch(() => undefined)
  }
  // The harness writes its own settings to the same file, in the same queue.
  await (reloader?.runExclusive?.(writePatches) ?? writePatches())
  if (await waitUntil(isLoaded, INITIAL_TIMEOUT_MS)) return true
  // The watcher of 0.1 misses a change that immediately follows another.
  for (const file of transforms.keys()) await utimes(file, new Date(), new Date())
  return waitUntil(isLoaded, RELOAD_TIMEOUT_MS)
}

async function waitUntil(condition: () => boolean, timeoutMs: number): Promise<boolean> {
  const deadline = Date.now() + timeoutMs
  while (!condition() && Date.now() < deadline) await delay(POLL_INTERVAL_MS)
  return condition()
}
