// Sends one request to a model that has no tools: through a restricted subagent, or as a direct call.
import { randomUUID } from 'node:crypto'
import { setTimeout as delay } from 'node:timers/promises'
import type { Feature } from '../shared/feature.js'
import { joinTextBlocks } from './content.js'
import { observeEvent } from './hooks.js'
import { getModelRoute } from './session.js'
import type { Agent, ContentBlock, Context, ModelRoute, Session, Usage } from './types.js'
import { hasChildServices, restrictChild, type WorkerChild } from './worker-child.js'

/** A plugin-defined agent option that identifies a worker's subagent when `agent/created` fires. */
const WORKER_OPTION_KEY = 'toolOffloadWorker'
const MODEL_LIST_TIMEOUT_MS = 2000

export interface HostWorkerRequest {
  label: string
  parent: Agent
  /** `direct`, or the name of a subagent provider. */
  runner: string
  route: ModelRoute
  maxTokens: number | null
  system: string
  prompt: string
  signal: AbortSignal
}

export interface HostWorkerResponse {
  /** `completed`, or the host's code for the failure. */
  stopReason: string
  text: string
  /** The provider's error message, which may quote the request. */
  diagnostic?: string
  usage?: Usage
}

interface LlmService {
  stream(options: object): AsyncIterable<{
    type: string
    text?: string
    usage?: Usage
    reason?: { kind: string; failure?: { message: string } }
  }>
  listModels?(provider: string): Promise<{ id: string }[]>
  resolveModelInfo?(
    provider?: string,
    model?: string,
    signal?: AbortSignal,
  ): Promise<{ reasoning?: { efforts: { id: string }[] } }>
}

interface SubagentService {
  getProvider?(name: string): { capabilities?: { toolFilter?: boolean }; inheritsParentContext?: boolean } | undefined
  start?(
    provider: string,
    request: object,
  ): Promise<{
    result: Promise<{ output: ContentBlock[]; stopReason: string; diagnostic?: string }>
    dispose(): Promise<void>
  }>
}

export class WorkerUnavailableError extends Error {}

export class WorkerHost {
  readonly #ctx: Context
  readonly #children = new Map<unknown, WorkerChild>()
  readonly #flashModels = new Map<string, Promise<string | undefined>>()
  #canRestrictChild = true

  /** `onChild` receives each worker's session. `childFeature` represents running a worker as a subagent. */
  constructor(ctx: Context, childFeature: Feature, onChild: (session: Session) => void) {
    this.#ctx = ctx
    observeEvent(ctx, 'agent/created', childFeature, ({ agent }) => {
      const child = this.#children.get(agent.options?.[WORKER_OPTION_KEY])
      if (!child) return
      onChild(agent.session)
      try {
        restrictChild(agent, child)
        child.isRestricted = true
      } catch {
        child.abortController.abort()
      }
    })
  }

  /** Returns the flash model of the provider of `agent`. Supports only DeepSeek, since only its prices are known. */
  findFlashModel(agent: Agent): Promise<string | undefined> | undefined {
    const { provider = '', model = '' } = getModelRoute(agent)
    if (!provider.startsWith('deepseek') || model.includes('flash')) return undefined
    const fetchModelId = async () =>
      (await this.#ctx.get<LlmService>('llm')?.listModels?.(provider))?.find(({ id }) => id.endsWith('flash'))?.id
    // Newer hosts fetch the list from the server, so a timeout limits the delay of a tool result.
    const modelId =
      this.#flashModels.get(provider) ??
      Promise.race([fetchModelId().catch(() => undefined), delay(MODEL_LIST_TIMEOUT_MS, undefined, { ref: false })])
    this.#flashModels.set(provider, modelId)
    return modelId
  }

  async sendRequest(workerRequest: HostWorkerRequest): Promise<HostWorkerResponse> {
    const llm = this.#ctx.get<LlmService>('llm')
    if (!llm) throw new WorkerUnavailableError('this harness has no model service')
    const { route, maxTokens } = workerRequest
    const request = {
      ...route,
      ...(maxTokens !== null && { maxTokens }),
      ...(await getMinimalReasoningOptions(llm, workerRequest)),
    }
    return (await this.#sendToChild(workerRequest, request)) ?? sendDirectRequest(llm, workerRequest, request)
  }

  /**
   * Runs the request in a subagent. Returns `undefined` unless the host guarantees it no tools and no parent history.
   */
  async #sendToChild(
    { runner, label, parent, system, prompt, signal }: HostWorkerRequest,
    request: object,
  ): Promise<HostWorkerResponse | undefined> {
    const subagents = this.#ctx.get<SubagentService>('subagents')
    if (runner === 'direct' || !this.#canRestrictChild || !subagents?.start) return undefined
    const provider = subagents.getProvider?.(runner)
    if (!provider && runner !== 'spawn')
      throw new WorkerUnavailableError(`there is no subagent provider named ${runner}`)
    if (!provider?.capabilities?.toolFilter || provider.inheritsParentContext || !hasChildServices(this.#ctx))
      return undefined

    const key = randomUUID()
    const child: WorkerChild = { system, request, abortController: new AbortController(), isRestricted: false }
    this.#children.set(key, child)
    let run: Awaited<ReturnType<NonNullable<SubagentService['start']>>> | undefined
    try {
      run = await subagents.start(runner, {
        label,
        parent,
        signal: AbortSignal.any([signal, child.abortController.signal]),
        prompt: [{ type: 'text', text: prompt }],
        toolFilter: { allow: [] },
        agentOptions: { ...request, [WORKER_OPTION_KEY]: key },
      })
      if (!child.isRestricted) child.abortController.abort()
      const { output, stopReason, diagnostic = child.diagnostic } = await run.result
      if (child.isRestricted) return { stopReason, text: joinTextBlocks(output), diagnostic, usage: child.usage }
    } catch (error) {
      if (!child.abortController.signal.aborted) throw error
    } finally {
      this.#children.delete(key)
      await run?.dispose()
    }
    this.#canRestrictChild = false
    return undefined
  }
}

/**
 * Returns the options for the lowest reasoning effort of the model at `route`. Each adapter has its own ids, and an
 * unknown id fails the request.
 */
async function getMinimalReasoningOptions(
  llm: LlmService,
  { route, signal }: HostWorkerRequest,
): Promise<{ reasoningEffort?: string }> {
  const modelInfo = await llm.resolveModelInfo?.(route.provider, route.model, signal).catch(() => undefined)
  const efforts = modelInfo?.reasoning?.efforts.map(({ id }) => id) ?? []
  const minEffort = ['off', 'none', 'minimal', 'low'].find((id) => efforts.includes(id))
  return minEffort ? { reasoningEffort: minEffort } : {}
}

async function sendDirectRequest(
  llm: LlmService,
  { system, prompt, signal }: HostWorkerRequest,
  request: object,
): Promise<HostWorkerResponse> {
  const source = { kind: 'plugin', plugin: 'dsh-tool-offload' }
  const messages = [{ id: randomUUID(), role: 'user', content: [{ type: 'text', text: prompt }], source }]
  const response: HostWorkerResponse = { stopReason: 'error', text: '' }
  // OpenCode's route requires a session id. On DeepSeek's route, a real id would attach that session's log.
  const sessionId = `offload-${randomUUID()}`
  for await (const { type, text, usage, reason } of llm.stream({ ...request, system, messages, sessionId, signal })) {
    if (type === 'text-delta') response.text += text
    if (type === 'usage') response.usage = usage
    if (type === 'finish' && reason) {
      response.stopReason = reason.kind === 'stop' ? 'completed' : reason.kind
      response.diagnostic = reason.failure?.message
    }
  }
  return response
}
