// The `offload_recall` tool, which fetches the text that an excerpt or a fold omitted.
import type { OriginalStoreHandle } from '../../binding.cjs'
import { loadSession, serializeEvents } from '../host/log.js'
import type { Context, Session, ToolDefinition } from '../host/types.js'
import type { SessionTracker } from '../runtime/session-tracker.js'
import type { Telemetry } from '../runtime/telemetry/index.js'
import { encodeText } from '../shared/text.js'
import { toRecord } from '../shared/values.js'

export const RECALL_TOOL = 'offload_recall'

const SELECTOR_KEYS = ['lines', 'pattern', 'query'] as const

/** The schema is sent with every request, so it is as short as possible. */
export const RECALL_SCHEMA = {
  name: RECALL_TOOL,
  description: 'Fetch from an [excerpt] or [record]',
  parameters: {
    type: 'object',
    properties: {
      id: { type: 'string' },
      lines: { type: 'string', description: '1-9,20' },
      pattern: { type: 'string' },
      query: { type: 'string' },
    },
    required: ['id'],
  },
}

interface RecallToolDependencies {
  ctx: Context
  originals: OriginalStoreHandle
  sessionTracker: SessionTracker
  telemetry: Telemetry
}

export function createRecallTool(dependencies: RecallToolDependencies): ToolDefinition<string> {
  return {
    ...RECALL_SCHEMA,
    output: { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] },
    isConcurrencySafe: () => true,
    async execute(args, { agent }) {
      // A model may send `lines` as a number or a list.
      const getArgument = (name: string): string => String(toRecord(args)[name] ?? '')
      const id = getArgument('id').trim().replace(/^id=/, '')
      const { conversation, events = '' } = (await findLoggedEvents(dependencies, id, agent?.session)) ?? {}
      const request = { id, lines: getArgument('lines'), pattern: getArgument('pattern'), query: getArgument('query') }
      const { text, tool, tokens } = await dependencies.originals.serveRecall(
        request,
        conversation,
        await encodeText(events),
      )
      const selector = SELECTOR_KEYS.find((key) => request[key].trim()) ?? 'whole'
      dependencies.telemetry.recordEvent({ event: 'offload.recalled', tool, by: selector, tokens }, agent?.session)
      return text
    },
  }
}

/** Returns the logged events for `id` from `callerSession`, or else from the session that the store points to. */
async function findLoggedEvents(
  { ctx, originals, sessionTracker }: RecallToolDependencies,
  id: string,
  callerSession: Session | undefined,
) {
  async function findInSession(session: Session | undefined) {
    const conversation = session && (await sessionTracker.getConversation(session))
    const seqs = conversation?.getSourceEventSeqs(id)
    return session && seqs ? { conversation, events: await serializeEvents(ctx, session, seqs) } : undefined
  }
  async function findInSourceSession() {
    const sessionId = await originals.findSessionId(id)
    return sessionId === null ? undefined : findInSession(await loadSession(ctx, sessionId))
  }
  // A stored original needs no log, so an error in reading the log must not prevent its recall.
  return (await findInSession(callerSession).catch(() => undefined)) ?? findInSourceSession()
}
