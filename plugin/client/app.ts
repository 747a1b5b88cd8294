// The adapter for the web app. No other client module depends on the app's services, props or DOM structure.
import type { ComponentType } from 'react'
import { CHANNELS, type Endpoint, type EndpointResponse, type Endpoints, type WebOmission } from '../shared/protocol.js'
import { parseJsonOrText, toRecord } from '../shared/values.js'

type Dispose = () => void

interface RpcResult<Value> {
  ok: boolean
  value: Value
  error?: { message: string }
}

/** The Cordis context of the web app. */
export interface WebAppContext {
  inject(names: string[], setUp: (app: WebAppContext) => void): unknown
  effect(setUp: () => Dispose): unknown
  get<Service>(name: string): Service | undefined
  slots: {
    inject(slot: string, registerContent: () => Dispose): unknown
    register<Props>(entry: object, component: ComponentType<Props>): Dispose
  }
  locale: { getSnapshot(): { active: string }; subscribe(listener: () => void): Dispose }
  connection: {
    rpc: { call(channel: string, endpoint: string, payload: unknown): Promise<RpcResult<EndpointResponse>> }
  }
}

interface SessionService {
  binding(
    id: string,
  ): { session: { command(commandLine: string): Promise<RpcResult<{ matched: boolean }>> } } | undefined
}

export const REQUIRED_SERVICES = ['slots', 'locale', 'connection']

/** The slots that this plugin renders into. A harness without a given slot never requests its content. */
export const SLOTS = {
  underComposer: 'conversation.composer.dock',
  conversationHeader: 'conversation.session.header.utilities',
  toolRow: 'tool.call.toolview',
  settingsTab: 'settings.plugins.tab',
  pluginConfig: 'plugins.bundle.config',
}

/** Returns the app's language tag, such as `en` or `zh-CN`. */
export const getLanguage = ({ locale }: WebAppContext): string => locale.getSnapshot().active

export const subscribeToLanguage = ({ locale }: WebAppContext, listener: () => void): Dispose =>
  locale.subscribe(listener)

/** The props that the app passes to every slot in a conversation. */
export interface SessionProps {
  sessionId: string
  useProjection(key: string): unknown
}

/** A tool call. It includes the result once `kind` is set. */
interface ToolCallBlock {
  kind?: string
  argsRaw?: string
  call?: { argsRaw: string } | null
  content?: { type: string; text?: string }[]
  isError?: boolean
  error?: { code?: string }
  meta?: unknown
}

export interface ToolProps extends SessionProps {
  toolName: string
  block: ToolCallBlock
  /** Shows the call in the app's trajectory view. */
  inspect?(): void
}

export interface ToolCallView {
  state: 'running' | 'ok' | 'failed' | 'stopped'
  /** The raw arguments from the model. `args` holds the parsed value if they are valid JSON. */
  input: string
  args: Record<string, unknown>
  output: string | undefined
  meta: Record<string, unknown>
}

function getCallState({ kind, isError, error }: ToolCallBlock): ToolCallView['state'] {
  if (!kind) return 'running'
  if (error?.code === 'interrupted') return 'stopped'
  return isError ? 'failed' : 'ok'
}

export function parseToolCall(block: ToolCallBlock): ToolCallView {
  const { argsRaw, call, content, meta } = block
  const input = call?.argsRaw ?? argsRaw ?? ''
  const output = content?.map((part) => part.text ?? JSON.stringify(part, null, 2)).join('\n')
  return { state: getCallState(block), input, args: toRecord(parseJsonOrText(input)), output, meta: toRecord(meta) }
}

/** Returns a value that changes with each step of the conversation. */
export const useProgress = ({ useProjection }: SessionProps): unknown => useProjection('sessionStats')

/** Returns whether the app is version 0.1, the only one with `connection.api`. */
export const isVersion01 = ({ connection }: WebAppContext): boolean => 'api' in connection

/** Calls the plugin's `endpoint` with `payload`. Rejects with the transport's or the endpoint's error message. */
export async function sendRequest<Name extends Endpoint>(
  app: WebAppContext,
  endpoint: Name,
  payload: Parameters<Endpoints[Name]>[0],
): Promise<ReturnType<Endpoints[Name]>> {
  const channel = CHANNELS.find(({ endpoints }) => (endpoints as readonly string[]).includes(endpoint))?.name
  // Harness 0.1 gives each plugin a dedicated channel. Later versions give it routes in the app's channel.
  const [route, method] = isVersion01(app) ? [`/${channel}`, endpoint] : ['/api', `${channel}/${endpoint}`]
  const { ok, value: response, error } = await app.connection.rpc.call(route, method, payload)
  if (!ok) throw new Error(error?.message)
  if ('fault' in response) throw new Error(response.fault)
  return response.value as ReturnType<Endpoints[Name]>
}

/** Runs the slash command `commandLine` in `sessionId` as user input, so that the harness logs it. */
export async function runCommand(app: WebAppContext, sessionId: string, commandLine: string): Promise<void> {
  const result = await app.get<SessionService>('sessions')?.binding(sessionId)?.session.command(commandLine)
  if (!result?.ok || !result.value.matched) throw new Error(result?.error?.message ?? `${commandLine} did not run`)
}

/** Returns the conversation element that contains `descendant`. */
export const findConversationElement = (descendant: Element): Element =>
  descendant.closest('[data-content-phase], [data-phase]') ?? document.body

/** Inserts `element` directly after the content of `row`, and before the nested calls of a Code Mode program. */
export function insertBelowRow(row: Element, element: Element): void {
  row.insertBefore(element, row.children[1] ?? null)
}

/** Maps the chat rows in `conversation` to their `omissions`. Skips rows that are unrendered or have unknown markup. */
export function findOmissionRows(conversation: Element, omissions: WebOmission[]): Map<Element, WebOmission> {
  const omissionsByKey = new Map(
    omissions.map((omission) => [omission.kind === 'fold' ? omission.compactionId : omission.callId, omission]),
  )
  const rows = conversation.querySelectorAll<HTMLElement>('[data-chat-call-id], [data-chat-flow-kind="compaction"]')
  const matchedRows = [...rows].flatMap((row) => {
    const omission = omissionsByKey.get(
      row.dataset.chatCallId ?? row.dataset.chatFlowKey?.replace(/^\d+:compaction/, '') ?? '',
    )
    return omission ? [[row, omission] as const] : []
  })
  return new Map(matchedRows)
}
