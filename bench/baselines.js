// Two baseline truncation methods to compare with `extract`. Neither spends bytes on markers.

export function keepHeadAndTail({ text }, keepRatio) {
  const bytes = Buffer.from(text)
  // A split UTF-8 sequence decodes to a replacement character of three bytes.
  const halfBytes = Math.floor((bytes.length * keepRatio) / 2) - 3
  return `${bytes.subarray(0, halfBytes)}${bytes.subarray(-halfBytes)}`
}

const WINDOW_LINES = 8

function extractTerms(text) {
  const words = text.replace(/([a-z])([A-Z])/g, '$1 $2').toLowerCase()
  const hanBigrams = [...words.matchAll(/(?=(\p{Script=Han}{2}))/gu)].map((match) => match[1])
  return [...(words.match(/[a-z0-9]+/g) ?? []), ...hanBigrams]
}

/** Selects `keepRatio` of the bytes by BM25 over 8-line windows. A long line counts as one line per 80 characters. */
export function selectBm25Windows({ text, task, intent = '' }, keepRatio) {
  const lines = text.match(/[^\n]{1,80}(?:[^\n]{0,120}?(?:\n|(?<=[.。,] ?)))?|\n/gu)
  const windows = Array.from({ length: Math.ceil(lines.length / WINDOW_LINES) }, (_, index) => {
    const body = lines.slice(index * WINDOW_LINES, (index + 1) * WINDOW_LINES).join('')
    return { index, body, terms: extractTerms(body), score: 0 }
  })
  const meanTermCount = windows.reduce((sum, { terms }) => sum + terms.length, 0) / windows.length
  for (const term of new Set(extractTerms(`${task} ${intent}`))) {
    const counts = windows.map(({ terms }) => terms.filter((other) => other === term).length)
    const documentFrequency = counts.filter(Boolean).length
    const inverseDocumentFrequency = Math.log(
      1 + (windows.length - documentFrequency + 0.5) / (documentFrequency + 0.5),
    )
    for (const [index, count] of counts.entries()) {
      windows[index].score +=
        (inverseDocumentFrequency * count) /
        (count + 1.2 * (0.25 + (0.75 * windows[index].terms.length) / meanTermCount))
    }
  }
  let remainingBytes = keepRatio * Buffer.byteLength(text)
  const tryReserveBytes = ({ body }) => {
    const size = Buffer.byteLength(body)
    if (size > remainingBytes) return false
    remainingBytes -= size
    return true
  }
  const selectedWindows = windows.toSorted((a, b) => b.score - a.score).filter(tryReserveBytes)
  return selectedWindows
    .sort((a, b) => a.index - b.index)
    .map(({ body }) => body)
    .join('')
}
