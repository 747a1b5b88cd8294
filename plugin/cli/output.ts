// The result type of a subcommand, and helpers that format it and write it to stdout and stderr.
import { writeFile } from 'node:fs/promises'
import stringWidth from 'fast-string-width'
import { formatCount } from '../shared/format.js'
import { getSystemErrorMessage } from './input.js'

export interface CommandOutput {
  /** The object that `--json` prints. */
  data: object
  /** The text that is written verbatim to stdout without `--json`. */
  text: string
  /** The messages that are written to stderr together with `text`. */
  notes?: string[]
  hasFailed?: boolean
}

export function printOutput({ data, text, notes = [], hasFailed }: CommandOutput, asJson: boolean): void {
  process.stdout.write(asJson ? `${JSON.stringify(data)}\n` : text)
  if (!asJson) for (const note of notes) printNote(note)
  if (hasFailed) process.exitCode = 1
}

export function printNote(note: string): void {
  process.stderr.write(`${replaceControlCharacters(note.trim().replace(/\s*\n\s*/g, ' '))}\n`)
}

/**
 * Replaces control and bidirectional control characters in `text`. Names come from MCP servers and files, and must not
 * inject terminal escape sequences or change the text direction.
 */
export const replaceControlCharacters = (text: string): string => text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, '\uFFFD')

export const formatLines = (texts: string[]): string =>
  texts.map((text) => `${replaceControlCharacters(text)}\n`).join('')

export const formatList = (title: string, items: string[]): string[] =>
  items.length > 0 ? ['', title, ...items.map((item) => `- ${item}`)] : []

export function truncateName(name: string, maxLength = 64): string {
  const characters = [...name]
  return characters.length > maxLength ? `${characters.slice(0, maxLength - 1).join('')}…` : name
}

/** Formats `timestamp` in local time as `2026-11-30`. The Swedish locale uses this ISO 8601 format. */
export const formatDate = (timestamp: number): string => new Date(timestamp).toLocaleDateString('sv')

/** Formats the conversation count, request count and start date of `coverage`, a report or an estimate. */
export function formatCoverage(coverage: { conversations: number; requests: number; since: number | null }): string {
  const counts = `${formatCount(coverage.conversations, 'conversation')} and ${formatCount(coverage.requests, 'request')}`
  return coverage.since === null ? counts : `${counts} since ${formatDate(coverage.since)}`
}

/** Writes the result of `renderHtml` to `file`, the value of `--html`, if set. Returns the confirmation note. */
export async function writePage(file: string | undefined, renderHtml: () => string): Promise<string[]> {
  if (file === undefined) return []
  await writeFile(file, renderHtml()).catch((error) => {
    throw new Error(`cannot write ${file}: ${getSystemErrorMessage(error)}`)
  })
  return [`Wrote ${file}`]
}

/** Returns the terminal columns that `text` occupies after `formatLines` has replaced its control characters. */
const getDisplayWidth = (text: string): number => stringWidth(replaceControlCharacters(text))

/** Formats `rows` as columns. The first (names) is left-aligned, and the others (numbers) are right-aligned. */
export function formatTable(rows: string[][]): string[] {
  const columnWidths = rows[0]?.map((_, columnIndex) =>
    rows.reduce((maxWidth, row) => Math.max(maxWidth, getDisplayWidth(row[columnIndex] ?? '')), 0),
  )
  function padCell(cell: string, columnIndex: number): string {
    const padding = ' '.repeat(Math.max(0, (columnWidths?.[columnIndex] ?? 0) - getDisplayWidth(cell)))
    return columnIndex === 0 ? cell + padding : padding + cell
  }
  return rows.map((row) => row.map(padCell).join('  ').trimEnd())
}
