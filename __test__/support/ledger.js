// A synthetic ledger of several weeks, for the pages and the charts.
const DAY_MS = 86_400_000
const MODEL = { provider: 'deepseek-official', name: 'deepseek-v4-pro' }
const TOOLS = ['read', 'grep', 'bash', 'mcp__github__search_pull_requests_in_all_repositories_of_an_organization']

/** Returns the entries of `requestCount` requests in `session`, whose context grows and is folded periodically. */
export function buildLedgerEntries(session, startTime, requestCount) {
  let contextTokens = 9000
  let savedTokens = 3000
  return Array.from({ length: requestCount }, (_, step) => {
    const tool = TOOLS[step % TOOLS.length]
    const isFolded = contextTokens > 90_000
    const addedTokens = 600 + ((step * 37) % 11) * 150
    const omittedTokens = step % 5 === 1 ? 4000 : 0
    const foldedTokens = isFolded ? 50_000 : 0
    contextTokens += addedTokens - foldedTokens
    savedTokens += omittedTokens + foldedTokens
    const postings = [
      ['results', tool, omittedTokens, Math.min(savedTokens - 3000, 800 * step), 0, 0],
      ['folds', '', isFolded ? -contextTokens : 0, Math.max(0, savedTokens - 3000 - 800 * step), 0, 0],
      ['schemas', '', 0, 3000, 0, 0],
      ['overhead', '', 0, -70, 0, 0],
      ['recalls', 'read', step % 17 === 3 ? -900 : 0, 0, 0, 0],
    ]
    const inputTokens = isFolded ? contextTokens : addedTokens
    const outputTokens = 300
    const usage = { inputTokens, outputTokens, cacheReadTokens: contextTokens - inputTokens }
    return [
      omittedTokens > 0
        ? { event: 'offload.completed', tool, estimatedTokensSaved: omittedTokens, durationMs: 2 }
        : { event: 'offload.skipped', tool, reason: step % 3 ? 'below-threshold' : 'windowed-read', bytes: 900 },
      ...(isFolded ? [{ event: 'offload.folded', steps: 35 }] : []),
      { event: 'model.request', model: MODEL, ...usage, contextSaved: savedTokens, postings },
    ].map((event) => ({ v: 2, time: startTime + 1000 * step, session, ...event }))
  }).flat()
}

export const toJsonLines = (entries) => entries.map((entry) => `${JSON.stringify(entry)}\n`).join('')

/** Returns a ledger with one conversation on five of every seven days, for the 28 days before today. */
export function buildMonthLedger() {
  const days = Array.from({ length: 28 }, (_, index) => 28 - index).filter((daysAgo) => daysAgo % 7 > 1)
  const buildSessionId = (daysAgo) => `session-${((daysAgo * 0x9e3779b1) >>> 0).toString(16)}-0000`
  return toJsonLines(
    days.flatMap((daysAgo) =>
      buildLedgerEntries(buildSessionId(daysAgo), Date.now() - daysAgo * DAY_MS, 20 + ((daysAgo * 53) % 170)),
    ),
  )
}
