// Reads the evaluation data, which is third-party and stored outside the project.
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gunzipSync } from 'node:zlib'

/** Returns all records of the JSON Lines file at `path`, decompressing it if the name ends in `.gz`. */
export function readRecords(path) {
  const bytes = path.endsWith('.gz') ? gunzipSync(readFileSync(path)) : readFileSync(path)
  return bytes.toString().trimEnd().split('\n').map(JSON.parse)
}

/** Returns the cases of `kind` from the first of `directories` that contains them. */
export function readCases(directories, kind) {
  const path = directories.map((directory) => join(directory, `${kind}.jsonl.gz`)).find(existsSync)
  return path ? readRecords(path) : []
}

export const computeMean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length

export const computeMedian = (values) => values.toSorted((a, b) => a - b)[values.length >> 1]

/** Prints `header` and `rows` as a Markdown table. */
export function printTable(header, rows) {
  for (const row of [header, header.map(() => '---'), ...rows]) console.log(`| ${row.join(' | ')} |`)
  console.log()
}

/** Returns the fraction of a case's `evidence` that `text` contains verbatim. */
export const computeRecall = ({ evidence }, text) =>
  computeMean(evidence.map((evidenceText) => Number(text.includes(evidenceText))))

/** Formats `source` like the harness's `read` tool: with line numbers, and truncated at 2,000 lines or 50 KiB. */
export function formatReadResult(path, source) {
  const sourceLines = source.replace(/\r?\n$/, '').split(/\r?\n/)
  let remainingBytes = 51_200
  const lines = sourceLines
    .slice(0, 2000)
    .map((line) => (line.length > 2000 ? `${line.slice(0, 2000)}... (line truncated to 2000 chars)` : line))
    .filter((line) => {
      remainingBytes -= Buffer.byteLength(line) + 1
      return remainingBytes >= 0
    })
  const isTruncated = lines.length < sourceLines.length
  const footer = isTruncated
    ? `Showing lines 1-${lines.length} of ${sourceLines.length}. Use offset=${lines.length + 1} to continue.`
    : `End of file - total ${lines.length} lines`
  const numberedLines = lines.map((line, index) => `${index + 1}: ${line}\n`).join('')
  return {
    text: `<path>${path}</path>\n<type>file</type>\n<content>\n${numberedLines}\n(${footer})\n</content>`,
    lineCount: lines.length,
  }
}

/** Returns every second distinct text of `cases`. `splitIndex` is 0 for the training set and 1 for the test set. */
export const selectTextSplit = (cases, splitIndex) =>
  [...new Set(cases.map(({ text }) => text))].filter((_, index) => index % 2 === splitIndex)
