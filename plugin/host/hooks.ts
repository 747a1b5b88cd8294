// Registers listeners for the host's events. A listener gets its arguments by shape, not by position, since releases
// reorder them, and its errors never reach the host.
import type { Feature } from '../shared/feature.js'
import { runFailOpen } from './fail-open.js'
import type {
  Agent,
  AssembleContext,
  Assembly,
  Context,
  Execution,
  PostDecision,
  PreDecision,
  Session,
  SessionEvent,
  ToolResult,
} from './types.js'

/** The arguments of each event that the plugin listens to. */
interface HookArguments {
  'agent/created': [payload: { agent: Agent }]
  'agent/pre-step': [payload: { agent: Agent; signal: AbortSignal }]
  'session/disposed': [session: Session]
  'session/event': [session: Session, event: SessionEvent]
  'system-prompt/assemble': [assembly: Assembly, context: AssembleContext]
  'tools/execute': [exec: Execution]
  'tools/post-execute': [exec: Execution, result: ToolResult]
  'tools/pre-execute': [exec: Execution]
}

/** The result of each waterfall event: an event whose listeners wrap one another by calling `next`. */
interface WaterfallResults {
  'agent/pre-step': unknown
  'system-prompt/assemble': Assembly
  'tools/execute': ToolResult
  'tools/post-execute': PostDecision
  'tools/pre-execute': PreDecision
}

type HookName = keyof HookArguments

/** A listener or a wrapper that the host is expected to call. */
export interface Hook<Name extends string = string> {
  readonly name: Name
  readonly feature: Feature
  /** Whether the host has emitted the event, with the expected arguments, since the listener was registered. */
  hasRun: boolean
}

interface HookParameter {
  description: string
  matches(value: object): boolean
}

const requireFields = (description: string, ...fields: string[]): HookParameter => ({
  description: `${description} with ${fields.join(', ')}`,
  matches: (value) => fields.every((field) => field in value),
})

const AGENT_PAYLOAD = requireFields('a payload', 'agent')
const EXECUTION = requireFields('a tool call', 'callId', 'name', 'arguments')
const SESSION = requireFields('a session', 'header')

const PARAMETERS: Record<HookName, HookParameter[]> = {
  'agent/created': [AGENT_PAYLOAD],
  'agent/pre-step': [AGENT_PAYLOAD],
  'session/disposed': [SESSION],
  'session/event': [SESSION, requireFields('an event', 'type', 'seq')],
  'system-prompt/assemble': [
    requireFields('a prompt', 'sections', 'variables'),
    { description: 'the context of the prompt', matches: (value) => !('sections' in value) },
  ],
  'tools/execute': [EXECUTION],
  'tools/post-execute': [EXECUTION, requireFields('a result', 'content', 'isError')],
  'tools/pre-execute': [EXECUTION],
}

/** Returns the members of `received` that `hook` expects. Disables the hook's feature if one is missing. */
function matchArguments(hook: Hook<HookName>, receivedArguments: unknown[]): unknown[] | undefined {
  const matchedArguments: unknown[] = []
  for (const { description, matches } of PARAMETERS[hook.name]) {
    const argument = receivedArguments.find((value) => typeof value === 'object' && value !== null && matches(value))
    if (argument === undefined) {
      hook.feature.disable(`the harness emits ${hook.name} without ${description}`)
      return undefined
    }
    matchedArguments.push(argument)
  }
  hook.hasRun = true
  return matchedArguments
}

/** Calls `listener` for each event `name`. Reports its errors as warnings of `feature`. */
export function observeEvent<Name extends HookName>(
  ctx: Context,
  name: Name,
  feature: Feature,
  listener: (...args: HookArguments[Name]) => unknown,
): void {
  const hook: Hook<Name> = { name, feature, hasRun: false }
  const reportError = (error: unknown): void => feature.warn(error)
  ctx.on(name, (...receivedArguments: unknown[]) => {
    try {
      const args = matchArguments(hook, receivedArguments) as HookArguments[Name] | undefined
      const result = args && listener(...args)
      if (result instanceof Promise) result.catch(reportError)
    } catch (error) {
      reportError(error)
    }
  })
}

/**
 * Adds `listener` to the waterfall `name`, as the outermost listener if `options.prepend` is set. If it fails, the host
 * gets the result of the remaining listeners, and the error becomes a warning of `feature`.
 */
export function interceptEvent<Name extends keyof WaterfallResults>(
  ctx: Context,
  name: Name,
  feature: Feature,
  listener: (
    next: () => Promise<WaterfallResults[Name]>,
    ...args: HookArguments[Name]
  ) => Promise<WaterfallResults[Name]>,
  options = { prepend: false },
): Hook {
  type Next = () => Promise<WaterfallResults[Name]>
  const hook: Hook<Name> = { name, feature, hasRun: false }
  const reportError = (error: unknown): void => feature.warn(error)

  function handleEvent(...receivedArguments: unknown[]): unknown {
    const hostNext = receivedArguments.findLast((value) => typeof value === 'function') as Next | undefined
    if (!hostNext) return feature.disable(`the harness emits ${name} without a next function`)
    const runListener = (next: Next): ReturnType<Next> => {
      const args = matchArguments(hook, receivedArguments) as HookArguments[Name] | undefined
      return args ? listener(next, ...args) : next()
    }
    return runFailOpen(runListener, hostNext, reportError)
  }

  ctx.on(name, handleEvent, options)
  return hook
}
