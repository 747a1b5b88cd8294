// The subset of the harness's API that the plugin uses, across all supported releases. It is declared here because
// importing `@deepseek-ai/*` breaks linked and git installs.
import type { Tool } from '../../index.js'

export type Dispose = () => unknown

export interface TextBlock {
  type: 'text'
  text: string
}

/** The set of block types is open, so unknown ones must pass through. */
export type ContentBlock = TextBlock | { type: string; [field: string]: unknown }

export interface Message {
  role: string
  content: readonly ContentBlock[]
  /** From 0.2.3 a system message lists the prompt sections that it sets, and `reset` discards all earlier ones. */
  source?: { kind: string; sections?: readonly { name: string; contentIndex?: number }[]; reset?: boolean }
  /** From 0.1.7 a tool's result is a message with these two fields. Before, it is a block that has them. */
  toolCallId?: string
  isError?: boolean
}

export interface Usage {
  /** Cache hits are not included. */
  inputTokens: number
  outputTokens: number
  cacheReadTokens?: number
  cacheWriteTokens?: number
}

export interface SessionEvent {
  type: string
  /** The event's zero-based index in the log. */
  seq: number
  data: object
}

export interface ModelRoute {
  provider?: string
  model?: string
}

export interface Session {
  header: { id: string; cwd?: string; origin?: string; parentSession?: string }
  /** The number of events in the session. */
  seq: number
  deriveMessages(): readonly Message[]
  requestHeader?(): { config?: ModelRoute; tools?: readonly { name: string }[] } | undefined
  events?: readonly SessionEvent[]
  snapshotEvents?(): readonly SessionEvent[]
}

export interface Agent {
  ctx: Context
  session: Session
  options: ModelRoute & Record<string, unknown>
}

export interface Execution {
  callId: string
  rootCallId: string
  name: string
  arguments: unknown
  agent?: Agent
  /** Set on a call that another tool makes. */
  parent?: symbol
  token: symbol
  signal: AbortSignal
}

export interface ToolResult {
  isError: boolean
  content: readonly ContentBlock[]
  value?: unknown
  additionalContexts?: readonly unknown[]
}

/** The result of `tools/pre-execute`. */
export interface PreDecision {
  kind: 'allow' | 'deny' | 'ask' | 'cancel'
  reason?: string
}

/** The result of `tools/post-execute`. */
export interface PostDecision {
  kind: 'accept' | 'block'
  content?: readonly ContentBlock[]
  value?: unknown
  additionalContexts?: readonly unknown[]
}

export interface ToolDefinition<Value = never> {
  name: string
  description: string
  parameters: object
  output: { schema: object; render(args: unknown, value: Value): readonly ContentBlock[] }
  execute(args: unknown, exec: Execution): Promise<Value>
  isConcurrencySafe?(args: unknown): boolean
}

export type RegisteredTool = Pick<ToolDefinition, 'name' | 'description' | 'parameters'>

/** The `tools` service. Each release has a different subset of the optional methods. */
export interface Tools {
  register<Value>(definition: ToolDefinition<Value>): Dispose
  get?(name: string, agent?: Agent): RegisteredTool | undefined
  getRegistration?(name: string, agent?: Agent): RegisteredTool | undefined
  getAll?(agent?: Agent): readonly RegisteredTool[]
  schemas?(agent?: Agent): readonly RegisteredTool[]
  /** Private. */
  visible?(agent?: Agent): unknown
  /** Private. */
  view?(agent?: Agent): { visible?: unknown }
}

/** The parts of a request before the messages. */
export interface Assembly {
  sections: { name: string; text: string; order?: number }[]
  variables: Record<string, string | undefined>
  tools?: Tool[]
  /** If present, the sections were rendered before `assemble` returned, and later edits to them have no effect. */
  systemUpdates?: unknown
}

export interface AssembleContext {
  agent?: Agent
  /** After 0.2.1: the tools that were captured for this step. */
  toolStep?: { declarations: readonly RegisteredTool[] }
}

export interface CompactionService {
  config?: unknown
  compactRegion(firstSeq: number, lastSeq: number, agent: Agent, signal: AbortSignal): Promise<unknown>
  /** Protected: the host's extension point for a summary. */
  summarize(): Promise<{ summary: TextBlock[] } & ModelRoute>
  /** Private, from 0.4: the options of a compaction, including `quoteTokens`. */
  routedBudgets?(...args: unknown[]): object
}

/** One plugin entry of the running profile. */
export interface LoaderEntry {
  options: { name?: string; config?: unknown }
  disabled?: boolean
  ctx?: Context
}

export interface Context {
  tools: Tools
  logger?: Partial<Record<'debug' | 'info' | 'warn', (message: string) => void>>
  on<Args extends unknown[]>(
    event: string,
    listener: (...args: Args) => unknown,
    options?: { prepend: boolean },
  ): Dispose
  /** Calls the listeners of `event` that the filter of `target` selects. */
  emit(target: object, event: string): void
  /** Returns the service `name`, which the plugin entry need not list in `inject`, if the host has it. */
  get<Service>(name: string): Service | undefined
  /** Runs `setup` whenever the services `names` are present. */
  inject(names: string[], setup: (ctx: Context) => void): unknown
  provide(name: string, service: unknown): Dispose
  /** Runs `setup` now, and the function that it returns when the plugin entry unloads. */
  effect(setup: () => Dispose): Dispose
}
