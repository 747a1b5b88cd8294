// Miss detection for runs on the real harness, applied to the text of each request that the model receives.

const FETCHED_BYTES = 3600
const WORD_PATTERN = /\w{6,}/g
const IDENTIFIER_PATTERN = /_|[a-z][A-Z]/

const collectStrings = (value) =>
  typeof value === 'string' ? [value] : Object.values(Object(value)).flatMap(collectStrings)

function extractReferences({ arguments: args }) {
  const identifiers = collectStrings(args).flatMap((text) => text.match(WORD_PATTERN) ?? [])
  const removedLines = (args.patch ?? '').split('\n').filter((line) => line.startsWith('-'))
  const replacedLines = [...(args.old_string ?? '').split('\n'), ...removedLines.map((line) => line.slice(1))]
  return [
    ...identifiers.filter((word) => IDENTIFIER_PATTERN.test(word)),
    ...replacedLines.map((line) => line.trim()).filter((line) => line.length >= 20),
  ]
}

export class MissDetector {
  /** The texts of the recorded calls and results so far, oldest first. */
  #texts = []
  #missCount = 0

  recordStep({ calls }) {
    // The harness truncates a long result with or without the plugin, so its middle was never in the context.
    for (const call of calls) this.#texts.push(...collectStrings(call.arguments), call.stockText)
  }

  /** Returns the text that the model would have to fetch, if `request` lacks something that `calls` reference. */
  predictFetch({ calls }, request) {
    for (const reference of new Set(calls.flatMap(extractReferences))) {
      if (request.includes(JSON.stringify(reference).slice(1, -1))) continue
      const text = this.#texts.findLast((text) => text.includes(reference))
      if (text === undefined || request.includes(JSON.stringify(JSON.stringify(reference).slice(1, -1)).slice(1, -1)))
        continue
      const start = Math.max(0, text.indexOf(reference) - FETCHED_BYTES / 2)
      return this.#missCount++ % 2 === 0 ? text.slice(start, start + FETCHED_BYTES) : text
    }
  }
}
