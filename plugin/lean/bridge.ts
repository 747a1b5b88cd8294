// The bridge tools `lean_search` and `lean_call`, which look up and run a tool that is listed only in the catalog.
import { estimateTokens, native, type Tool } from '../../index.js'
import { isUnderAutoReview } from '../host/auto-review.js'
import { canDispatch, type DispatchResult, dispatchTool, forwardEffects, type RunContext } from '../host/dispatch.js'
import { interceptEvent } from '../host/hooks.js'
import { isMcpTool } from '../host/tool-name.js'
import type { ContentBlock, Context, Dispose, Execution, ToolDefinition, ToolResult } from '../host/types.js'
import type { Telemetry } from '../runtime/telemetry/index.js'
import { CALL_TOOL, normalizeCallArguments, normalizeSearchArguments } from '../shared/bridge-tools.js'
import { Feature } from '../shared/feature.js'
import type { FailOpenRunner, Notify } from '../shared/warnings.js'
import type { AgentRegistry, AgentState } from './agents.js'
import { validateCall } from './gate.js'
import type { ToolView } from './view.js'

const CHECK_BEFORE_RETRY = 'It may have run, so check its effect first. From now on it is declared: call it directly.'
const CALL_DIRECTLY = 'Under Auto review the MCP tools are declared. Call the one that you need directly.'

/** The canonical value of a `lean_call` that did not fail. */
export type BridgeCallValue =
  | { /** The target tool. */ name: string; arguments: object; value: unknown; content: readonly ContentBlock[] }
  /** No tool ran, and `content` has the information that the model needs first. This is expected, so it is no error. */
  | { ran: false; content: readonly ContentBlock[] }

interface SearchArguments {
  query?: string
  names?: string[]
}

interface CallArguments {
  name: string
  arguments: object
}

interface BridgeDependencies {
  ctx: Context
  agents: AgentRegistry
  telemetry: Telemetry
  tryOrWarn: FailOpenRunner
  notify: Notify
  deferralFeature: Feature
}

/** The calls of `lean_call` that ran a target tool, and the results of those that failed. */
interface DispatchedCalls {
  completed: WeakSet<Execution>
  failures: WeakMap<Execution, DispatchResult>
}

/**
 * Registers both tools, and returns a function that removes them. If either name is taken, registers neither and
 * throws.
 */
export function registerBridge(dependencies: BridgeDependencies): Dispose {
  const { ctx, notify } = dependencies
  const errorFeature = new Feature(`an error through ${CALL_TOOL} has only its message`, notify)
  const reminderFeature = new Feature(`repeats of ${CALL_TOOL} get no reminder`, notify)
  if (!canDispatch(ctx)) throw new Error('the harness has no tools.execute')
  const [searchDeclaration, callDeclaration] = JSON.parse(native().getBridgeTools()) as [Tool, Tool]
  const calls: DispatchedCalls = { completed: new WeakSet(), failures: new WeakMap() }
  const disposeSearch = ctx.tools.register(createSearchTool(searchDeclaration, dependencies))
  let disposeCall: Dispose
  try {
    disposeCall = ctx.tools.register(createCallTool(callDeclaration, dependencies, calls))
  } catch (error) {
    disposeSearch()
    throw error
  }
  // A tool's `execute` can only throw a message. This replaces it with the target tool's content and error code.
  interceptEvent(ctx, 'tools/execute', errorFeature, (next, exec) => {
    if (exec.name !== callDeclaration.name) return next()
    return next().then((result) => (result.isError ? (calls.failures.get(exec) ?? result) : result))
  })
  // The inner call's result has passed every listener. If the outer result passed them too, the host's repeat reminder
  // would observe two alternating calls, and never count a repeat.
  interceptEvent(
    ctx,
    'tools/post-execute',
    reminderFeature,
    async (next, exec) => (calls.completed.has(exec) ? { kind: 'accept' as const } : next()),
    { prepend: true },
  )
  return () => [disposeSearch(), disposeCall()]
}

const toTextContent = (text: string): ContentBlock[] => [{ type: 'text', text }]

function createSearchTool(declaration: Tool, dependencies: BridgeDependencies): ToolDefinition<string> {
  return {
    ...declaration,
    ...withAutoReviewHint(declaration, dependencies),
    output: { schema: { type: 'string' }, render: (_, text) => toTextContent(text) },
    isConcurrencySafe: () => true,
    async execute(args, exec) {
      const { view } = requireAgentState(dependencies, exec)
      const { query = '', names = [] } = await validateArguments<SearchArguments>(
        dependencies,
        declaration,
        normalizeSearchArguments(args),
      )
      if (!query.trim() && names.length === 0) throw new Error('give a query or names')
      const { defined, notes } = await view.plan.toolList.lookUpTools(query, names)
      const text = [await native().describeTools(view.serializeDefinitions(defined)), ...notes]
        .filter(Boolean)
        .join('\n')
      const lookup = { results: defined.length, tokens: estimateTokens(text) }
      dependencies.telemetry.recordEvent({ event: 'lean.lookup', ...lookup }, exec.agent?.session)
      return text
    },
  }
}

function createCallTool(declaration: Tool, dependencies: BridgeDependencies, calls: DispatchedCalls) {
  const createNotRunValue = (text: string): BridgeCallValue => ({ ran: false, content: toTextContent(text) })
  return {
    ...declaration,
    ...withAutoReviewHint(declaration, dependencies),
    output: {
      schema: { type: 'object' },
      render: (_: unknown, { content }: BridgeCallValue) => content,
      // Reports to the web app which tool ran. It is logged separately from the result, so tool output cannot forge it.
      presentationMeta: (_: unknown, value: BridgeCallValue) => ({ ran: 'name' in value && value.name }),
    },
    presentCall: (args: Partial<CallArguments> | null) => ({
      card: 'generic',
      title: typeof args?.name === 'string' ? args.name : declaration.name,
      rawInput: args?.arguments ?? {},
    }),
    async execute(args: unknown, exec: Execution): Promise<BridgeCallValue> {
      const { view, gate } = requireAgentState(dependencies, exec)
      // The user has switched Auto review on since this step's request. The next request will declare the tools.
      if (exec.agent && isUnderAutoReview(dependencies.ctx, exec.agent))
        return createNotRunValue(formatDirectCallHint(declaration))
      const call = await validateArguments<CallArguments>(dependencies, declaration, normalizeCallArguments(args))
      const { name, answer } = await resolveToolName(view, call.name, dependencies, exec)
      if (name === undefined) return createNotRunValue(answer)
      const result = await dispatchTool(dependencies.ctx, exec as RunContext, name, call.arguments).catch((error) => {
        exec.signal.throwIfAborted()
        dependencies.deferralFeature.disable(error)
      })
      if (!result) throw new Error(`the harness returned no result for ${name}. ${CHECK_BEFORE_RETRY}`)
      calls.completed.add(exec)
      dependencies.tryOrWarn('no context that a deferred tool adds reaches the model', () =>
        forwardEffects(exec as RunContext, result),
      )
      const { isError, error, value = null, content } = result
      if (!isError) return { name, arguments: call.arguments, value, content }
      const definition = gate.getUnseenRefusal(exec.callId)
      if (definition !== undefined) return createNotRunValue(definition)
      calls.failures.set(exec, { isError, error, content })
      throw new Error(error?.message)
    },
  }
}

/**
 * Returns the `name` that `requestedName` resolves to, or an `answer` that defines its near match. Otherwise throws.
 */
async function resolveToolName(
  view: ToolView,
  requestedName: string,
  { telemetry }: BridgeDependencies,
  { agent }: Execution,
) {
  if (isMcpTool(requestedName) && view.findDefinition(requestedName)) return { name: requestedName }
  const { resolved, defined, notes } = await view.plan.toolList.resolveName(requestedName)
  if (resolved !== undefined) return { name: resolved }
  const answer = await native().formatUnresolvedCall(notes.join('\n'), view.serializeDefinitions(defined))
  const refusal = { tool: defined[0] ?? CALL_TOOL, reason: 'unseen', tokens: estimateTokens(answer) } as const
  telemetry.recordEvent({ event: 'lean.refused', ...refusal }, agent?.session)
  if (defined.length === 0) throw new Error(answer)
  return { answer }
}

const formatDirectCallHint = ({ name }: Tool): string => `${name} did not run. ${CALL_DIRECTLY}`

/**
 * Returns a `finalizeContent` hook for the bridge tool `declaration`. After Auto review is switched on, a model may
 * still call that tool. The reviewer refuses a tool that is no longer declared, and its message names no alternative.
 */
function withAutoReviewHint(declaration: Tool, { ctx, agents }: BridgeDependencies) {
  return {
    finalizeContent({ agent }: Execution, { isError }: ToolResult): ContentBlock[] | undefined {
      const areBridgeToolsUndeclared = agents.getState(agent)?.view.plan.deferred.size === 0
      const needsHint = isError && areBridgeToolsUndeclared && agent && isUnderAutoReview(ctx, agent)
      return needsHint ? toTextContent(`Error: ${formatDirectCallHint(declaration)}`) : undefined
    },
  }
}

function requireAgentState({ agents }: BridgeDependencies, { agent }: Execution): AgentState {
  const agentState = agents.getState(agent)
  if (!agentState) throw new Error('this conversation has no tool catalog; call the declared tools directly')
  return agentState
}

async function validateArguments<Arguments>(
  { tryOrWarn }: BridgeDependencies,
  declaration: Tool,
  args: unknown,
): Promise<Arguments> {
  const validation = await tryOrWarn('calls are not checked', () => validateCall(declaration, args))
  if (validation?.malformed) throw new Error(validation.malformed)
  return args as Arguments
}
