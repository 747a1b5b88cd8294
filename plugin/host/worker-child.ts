// Restricts a subagent to a worker: the worker prompt, one step, and no tools.
import type { Agent, Context, Dispose, Message, Session, Usage } from './types.js'

/** The services that a subagent's context must provide for `restrictChild`. */
interface ChildServices {
  tools: { guard(refuse: () => string): Dispose; presentAs(mode: 'native'): Dispose }
  systemPrompt: {
    section(section: { name: string; order: number; text: string; complete: boolean }): Dispose
    variable(name: string, value: () => string): Dispose
    suppressRuntimeContext(): Dispose
  }
}

/** The state of a subagent that has been started as a worker. */
export interface WorkerChild {
  system: string
  request: object
  abortController: AbortController
  isRestricted: boolean
  usage?: Usage
  diagnostic?: string
}

/** Returns whether the harness of `ctx` provides every method that `restrictChild` requires. */
export function hasChildServices(ctx: Context): boolean {
  const tools = ctx.get<Partial<ChildServices['tools']>>('tools')
  const prompt = ctx.get<Partial<ChildServices['systemPrompt']>>('systemPrompt')
  return Boolean(tools?.guard && tools.presentAs && prompt?.section && prompt.variable && prompt.suppressRuntimeContext)
}

/** Restricts the agent to the prompt and the exact model of `child`, to one step, and to no tools. */
export function restrictChild({ ctx }: Agent, child: WorkerChild): void {
  const tools = ctx.get('tools') as ChildServices['tools']
  const systemPrompt = ctx.get('systemPrompt') as ChildServices['systemPrompt']
  tools.guard(() => 'a worker has no tools')
  // A tool filter does not remove Code Mode's `run_code`.
  tools.presentAs('native')
  // The harness expands `{{x}}` in a section, but not in a variable's value. So braces in a user's prompt stay text.
  systemPrompt.variable('offload_worker', () => child.system)
  systemPrompt.section({ name: 'offload:worker', order: 0, text: '{{offload_worker}}', complete: true })
  systemPrompt.suppressRuntimeContext()

  const listenerOptions = { prepend: true }
  let stepCount = 0
  ctx.on(
    'agent/pre-step',
    async (_: unknown, next: () => Promise<{ kind: string; messages?: Message[] }>) => {
      if (++stepCount > 1) return { kind: 'reject' }
      const decision = await next()
      return { ...decision, messages: decision.messages?.filter(({ source }) => source?.kind === 'user') }
    },
    listenerOptions,
  )
  // The tool filter does not remove tools that are registered in the child's own scope.
  ctx.on(
    'system-prompt/assemble',
    async (_: unknown, __: unknown, next: () => Promise<object>) => ({ ...(await next()), tools: [] }),
    listenerOptions,
  )
  ctx.on(
    'agent/request',
    async (_: unknown, next: () => Promise<{ reasoningEffort?: string }>) => {
      const { reasoningEffort: _parentEffort, ...config } = await next()
      return { ...config, ...child.request }
    },
    listenerOptions,
  )
  // Otherwise the harness would retry a failing route until the timeout, while the parent agent waits.
  ctx.on(
    'agent/request-error',
    ({ failure }: { failure?: { message: string } }) => {
      child.diagnostic = failure?.message
    },
    listenerOptions,
  )
  ctx.on('session/event', (_: Session, { type, data }: { type: string; data: { usage?: Usage } }) => {
    if (type === 'assistant/message') child.usage = data.usage
  })
}
