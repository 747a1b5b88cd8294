// Reads and decodes text from a file or stdin, for all subcommands.
import { createReadStream } from 'node:fs'
import { getSystemErrorMap } from 'node:util'
import { getErrorMessage } from '../shared/values.js'

const MAX_INPUT_BYTES = 64 * 2 ** 20

export const isStdin = (file: string | undefined): file is undefined | '-' => file === undefined || file === '-'

export const getInputLabel = (file: string | undefined): string => (isStdin(file) ? 'stdin' : file)

/** Returns the operating system's message for `error`, without Node's error code and system call name. */
export const getSystemErrorMessage = (error: unknown): string =>
  getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? getErrorMessage(error)

/** Reads `file` or stdin as UTF-8. Strips the BOM and converts CRLF to LF, as the harness's `read` tool does. */
export async function readText(file: string | undefined): Promise<string> {
  const bytes = await readBytes(file).catch((error) => {
    throw new Error(`cannot read ${getInputLabel(file)}: ${getSystemErrorMessage(error)}`)
  })
  if (bytes.includes(0))
    throw new Error(`${getInputLabel(file)} has NUL bytes, so it is binary or UTF-16; give UTF-8 text`)
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes).replaceAll('\r\n', '\n')
  } catch {
    throw new Error(`${getInputLabel(file)} is not UTF-8; if it is text, save it as UTF-8`)
  }
}

async function readBytes(file: string | undefined): Promise<Buffer> {
  if (file === undefined && process.stdin.isTTY) throw new Error('it is a terminal; name a file or pipe one in')
  const chunks: Buffer[] = []
  let byteCount = 0
  for await (const chunk of isStdin(file) ? process.stdin : createReadStream(file)) {
    byteCount += chunk.length
    if (byteCount > MAX_INPUT_BYTES) throw new Error('it is over the limit of 64 MiB')
    chunks.push(chunk)
  }
  return Buffer.concat(chunks)
}
