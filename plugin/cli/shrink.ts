// `shrink`: native extraction of one text, with no harness and no model.
import { estimateTokens, extract } from '../../index.js'
import { formatInteger, formatPercent } from '../shared/format.js'
import { getInputLabel, isStdin, readText } from './input.js'
import type { CommandOutput } from './output.js'

interface ShrinkCommandOptions {
  task: string
  keep?: number
  name?: string
}

const measureText = (text: string) => ({ bytes: Buffer.byteLength(text), estimatedTokens: estimateTokens(text) })

export async function runCommand(
  file: string | undefined,
  { task, keep, name }: ShrinkCommandOptions,
): Promise<CommandOutput> {
  const original = await readText(file)
  const args = { file_path: name ?? (isStdin(file) ? undefined : file) }
  const { text: excerpt, kind, confident, limit } = extract(original, { tool: 'read', arguments: args, task, keep })
  if (limit) throw new Error(`${getInputLabel(file)} is past a limit: ${limit}`)
  // If only a gap marker fits within `keep`, the original is more useful to the user.
  const text = excerpt.startsWith('[excerpt ') ? excerpt : original

  const before = measureText(original)
  const after = measureText(text)
  const shrunk = text !== original
  const sizeSummary = `${kind}: ${formatInteger(before.bytes)} to ${formatInteger(after.bytes)} bytes (${formatPercent(after.bytes, before.bytes)}), about ${formatInteger(before.estimatedTokens)} to ${formatInteger(after.estimatedTokens)} tokens`
  const confidenceNote = confident ? 'confident' : 'not confident, so what the task needs may be in a gap'
  const note = `${sizeSummary}; ${shrunk ? confidenceNote : 'left whole: it is an excerpt already, or no smaller one fits --keep'}`
  return { data: { text, kind, confident, shrunk, before, after }, text, notes: [note] }
}
