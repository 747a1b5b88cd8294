// One agent's tools in one step: their full definitions, and the projection that is sent to the model.
import { type Tool, toLines } from '../../index.js'
import type { ToolInput } from '../host/assembly.js'
import { getBindingDefinition, type SdkBinding } from '../host/sdk.js'
import type { Tools } from '../host/types.js'
import type { ProjectionPlan } from './plan.js'

export class ToolView {
  readonly plan: ProjectionPlan
  readonly #tools: Tools
  readonly #toolInput: ToolInput

  constructor(tools: Tools, toolInput: ToolInput, plan: ProjectionPlan) {
    this.plan = plan
    this.#tools = tools
    this.#toolInput = toolInput
  }

  get isCodeMode(): boolean {
    return this.#toolInput.codeMode !== undefined
  }

  /** Returns the full definition of the tool `name`, if this agent has it. */
  findDefinition(name: string): Tool | undefined {
    const tool = this.#toolInput.tools.find((tool) => tool.name === name)
    return tool && this.isCodeMode ? getBindingDefinition(this.#tools, this.#toolInput.agent, tool as SdkBinding) : tool
  }

  /** Returns the full definitions of the tools `names`, as JSON Lines for the core. */
  serializeDefinitions(names: readonly string[]): Uint8Array {
    return toLines(names.flatMap((name) => this.findDefinition(name) ?? []))
  }
}
