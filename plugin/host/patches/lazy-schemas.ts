// Wraps `tools.wireSchemas` or, after 0.2.1, substitutes the step's declarations during one assembly.
//
// Reason: the host deep-copies every tool's schema for each step. With hundreds of deferred tools that is most of the
// step's time, and the copies are never sent. The host therefore gets an empty schema to copy for each deferred tool.
// The real schema is restored before any other plugin sees the tool, and is copied only if something reads it.
import type { Tool } from '../../../index.js'
import type { Agent, AssembleContext, Context } from '../types.js'
import { wrapMethod } from './wrap-method.js'

const METHOD_NAME = 'wireSchemas'

interface SchemaListing {
  schemas: Tool[]
}

export class LazySchemas {
  readonly #unreadNames = new WeakMap<Agent, ReadonlySet<string>>()
  /** The real schemas, by tool name, that were omitted from the assembly in progress. */
  readonly #withheldSchemas = new WeakMap<Agent, Map<string, object>>()

  /** `onError` receives a failure of the wrapper, after which the host copies every schema. */
  constructor(ctx: Context, onError: (error: unknown) => void) {
    const tools = ctx.get<object>('tools') ?? {}
    if (typeof Reflect.get(tools, METHOD_NAME) !== 'function') return
    const listTools = (original: (...args: [Agent]) => SchemaListing, ...args: [Agent]): SchemaListing => {
      const listing = original(...args)
      return { ...listing, schemas: this.#withholdSchemas(listing.schemas, args[0]) }
    }
    ctx.effect(() => wrapMethod(tools, METHOD_NAME, listTools, onError))
  }

  /**
   * Returns `context` with empty schemas for the tools that are expected to be deferred, if it lists the step's tools.
   */
  withholdFromStep(context: AssembleContext): AssembleContext {
    const { agent, toolStep } = context
    if (!agent || !Array.isArray(toolStep?.declarations) || !this.#unreadNames.get(agent)?.size) return context
    const declarations = this.#withholdSchemas(toolStep.declarations, agent)
    return { ...context, toolStep: Object.create(toolStep, { declarations: { value: declarations } }) }
  }

  /** Sets the `names` of the tools whose schemas the next step of `agent` is not expected to read. */
  expectUnread(agent: Agent, names: ReadonlySet<string> = new Set()): void {
    this.#unreadNames.set(agent, names)
  }

  /** Restores the withheld schemas in `tools`. After 0.2.1 the waterfall has no `tools`, and they stay withheld. */
  restoreSchemas(agent: Agent, tools: Tool[] | undefined): void {
    const withheldSchemas = this.#withheldSchemas.get(agent)
    if (!withheldSchemas || !tools) return
    this.#withheldSchemas.delete(agent)
    for (const [index, tool] of tools.entries()) {
      const schema = withheldSchemas.get(tool.name)
      if (schema) tools[index] = createLazyTool(tool, schema)
    }
  }

  #withholdSchemas(tools: Tool[], agent: Agent): Tool[] {
    const unreadNames = this.#unreadNames.get(agent)
    // The list is used for one assembly only, so a second one that overlaps it withholds nothing.
    this.#unreadNames.delete(agent)
    if (!unreadNames?.size) return tools
    const withheldSchemas = new Map<string, object>()
    this.#withheldSchemas.set(agent, withheldSchemas)
    return tools.map((tool) => {
      if (!unreadNames.has(tool.name)) return tool
      withheldSchemas.set(tool.name, tool.parameters)
      return { ...tool, parameters: {} }
    })
  }
}

function createLazyTool({ name, description }: Tool, schema: object): Tool {
  let copy: object | undefined
  return {
    name,
    description,
    get parameters() {
      copy ??= structuredClone(schema)
      return copy as object
    },
    set parameters(newSchema) {
      copy = newSchema
    },
  }
}
