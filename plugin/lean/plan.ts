// The core's projection of one tool list. It is reused for every step, and every new agent, that has the same list.
import { setImmediate } from 'node:timers/promises'
import type { ToolList } from '../../binding.cjs'
import { estimateTokens, type LeanTools, native, type Tool, toLines } from '../../index.js'
import type { AgentLeanOptions } from '../config/lean.js'
import type { ToolInput, ToolProjection } from '../host/assembly.js'
import { CALL_TOOL } from '../shared/bridge-tools.js'
import { JsonSnapshot } from './snapshot.js'

/** Passing this many tools to or from the core takes about a millisecond. The event loop runs between chunks. */
const TOOLS_PER_CHUNK = 256

type PlanInput = Pick<ToolInput, 'tools' | 'codeMode'>

export class ProjectionPlan {
  readonly projection: ToolProjection
  readonly deferred: ReadonlySet<string>
  readonly shrunk: ReadonlySet<string>
  readonly metrics: { tools: number; deferred: number; tokensBefore: number; tokensAfter: number }
  /** The core's copy of the tools, for lookups. */
  readonly toolList: ToolList
  readonly #inputs: object
  /**
   * A snapshot of `#inputs`. It is taken lazily at the first comparison, so that it does not delay a conversation's
   * first step.
   */
  #snapshot: JsonSnapshot | undefined

  /** Creates the plan for `toolInput`. Servers keep the levels and the familiar tools that they had in `previous`. */
  static async create(
    toolInput: PlanInput,
    options: AgentLeanOptions,
    familiar: string[],
    previous?: ToolProjection,
  ): Promise<ProjectionPlan> {
    const toolList = new (native().ToolList)()
    for (let start = 0; start < toolInput.tools.length; start += TOOLS_PER_CHUNK) {
      if (start > 0) await setImmediate()
      toolList.addTools(toLines(toolInput.tools.slice(start, start + TOOLS_PER_CHUNK)))
    }
    const previousProjection = previous && { tools: previous.tools, catalog: previous.catalog }
    const request = JSON.stringify({ ...options, familiar, previous: previousProjection })
    const [summary = '', ...chunks] = await toolList.planProjection(request, TOOLS_PER_CHUNK)
    const tools: Tool[] = []
    for (const chunk of chunks) {
      await setImmediate()
      tools.push(...JSON.parse(chunk))
    }
    return new ProjectionPlan(toolInput, options, toolList, { ...JSON.parse(summary), tools })
  }

  private constructor(toolInput: PlanInput, options: AgentLeanOptions, toolList: ToolList, leanTools: LeanTools) {
    const { shrunk, deferred, tokensBefore, tokensAfter, ...projection } = toolInput.codeMode
      ? adaptToCodeMode(toolInput, leanTools)
      : leanTools
    this.deferred = new Set(deferred)
    this.projection = { ...projection, deferred: this.deferred }
    this.shrunk = new Set(shrunk)
    this.metrics = { tools: toolInput.tools.length, deferred: deferred.length, tokensBefore, tokensAfter }
    this.toolList = toolList
    this.#inputs = this.#collectInputs(toolInput, options)
  }

  /** Returns whether `toolInput` and `options` would yield the same projection as this plan. */
  matchesInput(toolInput: PlanInput, options: AgentLeanOptions): boolean {
    this.#snapshot ??= new JsonSnapshot(this.#inputs)
    return this.#snapshot.matches(this.#collectInputs(toolInput, options))
  }

  /**
   * Returns all values that a plan depends on. A deferred tool's schema is not sent, so it is excluded, which keeps the
   * comparison cheap with hundreds of tools.
   */
  #collectInputs({ tools, codeMode }: PlanInput, options: AgentLeanOptions): object {
    if (codeMode) return [options, codeMode.sdk.text, codeMode.declared]
    return [options, tools.map((tool) => (this.deferred.has(tool.name) ? [tool.name, tool.description] : tool))]
  }
}

/** Adds the bindings' text and its token counts to `leanTools`. A program calls a deferred tool without `lean_call`. */
function adaptToCodeMode(
  { tools, codeMode }: PlanInput,
  leanTools: LeanTools,
): LeanTools & Pick<ToolProjection, 'sdk'> {
  const { sdk, declared } = codeMode as NonNullable<PlanInput['codeMode']>
  const listedTools: Tool[] = leanTools.tools.filter(({ name }) => name !== CALL_TOOL)
  const text = sdk.render(listedTools)
  const declaredTokenCount = estimateTokens(JSON.stringify(declared))
  return {
    ...leanTools,
    tools: listedTools,
    sdk: text,
    tokensBefore: declaredTokenCount + estimateTokens(sdk.render(tools)),
    tokensAfter: declaredTokenCount + estimateTokens(text) + estimateTokens(leanTools.catalog),
  }
}
