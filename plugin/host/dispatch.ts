// Runs the target tool from inside `lean_call`, through the host's own approvals, guards and result listeners.
//
// The inner call has the id of the outer call and no parent. Every listener therefore handles it exactly as a direct
// call by the model: the repeat reminder counts it, and the spill policy and the result entry receive its full output.
import type { Agent, Context, Execution, ToolResult } from './types.js'

/** The context that a tool's `execute` receives. */
export interface RunContext extends Execution {
  toolStep?: unknown
  deferContext(context: unknown): void
  concludeTurn(): void
}

export interface DispatchResult extends ToolResult {
  error?: { message: string }
  concludesTurn?: boolean
}

interface ToolExecutor {
  execute(input: object): Promise<DispatchResult | { results: { result: DispatchResult }[] }>
}

/** For each agent, the name of the target tool of each outer call in progress, by call id. */
const activeCalls = new WeakMap<Agent, Map<string, string>>()

export const canDispatch = (ctx: Context): boolean => typeof ctx.get<ToolExecutor>('tools')?.execute === 'function'

/** Returns whether an execution is the inner call of a `dispatchTool` in progress. */
export const isDispatched = ({ agent, callId, name }: Execution): boolean =>
  agent !== undefined && activeCalls.get(agent)?.get(callId) === name

/**
 * Runs the tool `name` with `args` for `outerCall`. A failed tool resolves to an error result. Rejects if
 * `tools.execute` is incompatible, which may be after the tool has run.
 */
export async function dispatchTool(
  ctx: Context,
  outerCall: RunContext,
  name: string,
  args: unknown,
): Promise<DispatchResult> {
  const { agent, callId, rootCallId, signal, toolStep } = outerCall
  const calls = activeCalls.get(agent as Agent) ?? new Map<string, string>()
  activeCalls.set(agent as Agent, calls)
  calls.set(callId, name)
  try {
    // Up to 0.2.1 `execute` takes one call, and later a batch. The input has the fields of both.
    const singleInput = { callId, rootCallId, name, arguments: args }
    const batchInput = { calls: [{ type: 'tool-call', id: callId, name, arguments: JSON.stringify(args) }], toolStep }
    const response = await (ctx.tools as unknown as ToolExecutor).execute({
      ...singleInput,
      ...batchInput,
      agent,
      signal,
    })
    const result = 'results' in response ? response.results[0]?.result : response
    if (!Array.isArray(result?.content)) throw new Error(`tools.execute returned no result for ${name}`)
    return result
  } finally {
    calls.delete(callId)
  }
}

/** Forwards to `outerCall` the additional contexts of `result`, and its request to end the turn. */
export function forwardEffects(outerCall: RunContext, result: DispatchResult): void {
  for (const context of result.additionalContexts ?? []) outerCall.deferContext(context)
  if (result.concludesTurn) outerCall.concludeTurn()
}
