// Wraps `systemPrompt.assemble`.
//
// Reason: no hook can change the tools of a request. After 0.2.1 they do not pass through the `system-prompt/assemble`
// waterfall. Before that, a listener cannot see what outer listeners remove, or whether a `complete` prompt will drop
// its section.
import type { Feature } from '../../shared/feature.js'
import type { Hook } from '../hooks.js'
import type { AssembleContext, Assembly, Context } from '../types.js'
import { wrapMethod } from './wrap-method.js'

export type Assemble = (context: AssembleContext) => Promise<Assembly>

/**
 * Routes each assembly through `wrapper` until the entry of `ctx` unloads. An error of `wrapper` disables `feature`.
 * Throws if the host lacks the method.
 */
export function wrapAssemble(
  ctx: Context,
  feature: Feature,
  wrapper: (assemble: Assemble, context: AssembleContext) => Promise<Assembly>,
): Hook {
  const service = ctx.get<{ assemble?: unknown }>('systemPrompt')
  if (typeof service?.assemble !== 'function') throw new Error('the harness has no systemPrompt.assemble')
  const hook: Hook = { name: 'systemPrompt.assemble for an agent', feature, hasRun: false }
  function handleCall(original: (...args: unknown[]) => Promise<Assembly>, ...args: unknown[]): Promise<Assembly> {
    const index = args.findIndex((argument) => typeof argument === 'object' && argument !== null && 'agent' in argument)
    if (index < 0) return wrapper(() => original(...args), {})
    hook.hasRun = true
    const hostContext = args[index] as AssembleContext
    // A failure with a modified context may be caused by the wrapper, so the call is retried with the host's context.
    const assemble: Assemble = (context) =>
      context === hostContext
        ? original(...args)
        : original(...args.with(index, context)).catch(() => original(...args))
    return wrapper(assemble, hostContext)
  }
  ctx.effect(() => wrapMethod(service, 'assemble', handleCall, (error) => feature.disable(error)))
  return hook
}
