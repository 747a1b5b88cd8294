// Large tool results, and scripted workers that select lines from them.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { callTool } from './model.js'

export const TASK = 'Why does computeRefund round down?'
export const TARGET_LINE = '  return Math.floor(order.total * order.refundShare)'

const buildFillerFunction = (index) => [
  `export function step${index}(state) {`,
  ...Array.from({ length: 12 }, (_, line) => `  state.slots[${line}] = combine(state.slots[${line}], ${index})`),
  '}',
]

/** About 40 KB, with `TARGET_LINE` at line 422. */
export const SOURCE = `${Array.from({ length: 60 }, (_, index) =>
  index === 30 ? ['export function computeRefund(order) {', TARGET_LINE, '}'] : buildFillerFunction(index),
)
  .flat()
  .join('\n')}\n`

export const readLargeFile = (path = 'big.js') =>
  callTool('read', { file_path: path }, 'Let me look at the refund code.')

/** Returns a scripted worker that keeps the first line containing `text`. */
export const createLineSelector =
  (text) =>
  ({ users }) => {
    const matchingLine = users[0]
      .split('<TOOL_RESULT>')[1]
      .split('\n')
      .find((line) => line.includes(text))
    return { text: `KEEP: ${Number.parseInt(matchingLine, 10)}` }
  }

export const parseExcerptId = (excerpt) => excerpt.match(/^\[excerpt id=(\w+) /m)?.[1]

/** Returns a step that recalls `selection` from the latest excerpt. */
export const createRecallStep =
  (selection = {}) =>
  ({ results }) =>
    callTool('offload_recall', { id: results.map(parseExcerptId).findLast(Boolean), ...selection })

/** The config under which every routed result goes to a worker. */
export const WORKER_CONFIG = { strategy: 'worker' }

/** The config that folds as early as the cost estimate allows, so that a test needs few steps. */
export const EARLY_FOLD_CONFIG = {
  fold: { minContextTokens: 1000, keepSteps: 2, keepTokens: 100 },
  prices: { input: 1, cachedInput: 0.5, output: 4 },
}

export const getFoldRecords = ({ users }) => users.filter((text) => text.includes('[record id='))

export const readLedger = ({ home }) =>
  readFileSync(join(home, 'tool-offload', 'ledger.jsonl'), 'utf8')
    .trim()
    .split('\n')
    .map(JSON.parse)

export const listOriginals = ({ home }) =>
  readdirSync(join(home, 'tool-offload', 'originals')).map((name) => join(home, 'tool-offload', 'originals', name))

/** Returns a patch that enables the harness's `web_fetch`, and a provider that reaches only the scripted server. */
export function createWebFetchSetup(sandbox) {
  const provider = sandbox.createPluginEntry(
    (ctx) => {
      ctx.web.registerFetchProvider({
        id: 'loopback',
        available: () => true,
        async fetch({ url }) {
          const page = await fetch(process.env.DEEPSEEK_BASE_URL + new URL(url).pathname)
          return { url, statusCode: page.status, body: { kind: 'html', content: await page.text() }, truncated: false }
        },
      })
    },
    { inject: ['web'] },
  )
  const patch = [
    { id: 'tool-web', config: { fetch: true } },
    { id: 'web', config: { fetchProvider: 'loopback' } },
    { id: 'web-fetch-http', disabled: true },
  ]
  return { provider, patch }
}

/** Returns an entry with the tool `change_directory`, which sets the working directory as a worktree tool does. */
export const createDirectoryToolEntry = (sandbox) =>
  sandbox.createPluginEntry((ctx) => {
    ctx.tools.register({
      name: 'change_directory',
      description: 'Changes the working directory.',
      parameters: { type: 'object' },
      output: { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] },
      execute: async ({ path }, { agent }) => String(await ctx.get('workingDirectory').set(agent, path)),
    })
  })
