// File operations that are safe while other processes access the same files.
import { readFile, realpath, rename, stat, writeFile } from 'node:fs/promises'

/** Rethrows `error` unless it is `ENOENT`. For use in `catch`: another process may delete a file at any time. */
export function ignoreMissingFile(error: unknown): undefined {
  if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error
}

/**
 * Replaces the text of `path` with the result of `transform`. The write is atomic, since the harness watches the file
 * and must not read it partially written. A symbolic link is preserved.
 */
export async function updateFile(
  path: string,
  transform: (oldText: string) => string | Promise<string>,
): Promise<void> {
  const oldText = await readFile(path, 'utf8').catch(ignoreMissingFile)
  const newText = await transform(oldText ?? '')
  if (newText === oldText) return
  const target = oldText === undefined ? path : await realpath(path)
  const mode = oldText === undefined ? 0o600 : (await stat(target)).mode
  await writeFile(`${target}.${process.pid}`, newText, { mode })
  await rename(`${target}.${process.pid}`, target)
}
