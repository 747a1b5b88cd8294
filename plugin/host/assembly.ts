// Changes the tools and the catalog of a request while the host assembles its prompt.
//
// A listener in the `system-prompt/assemble` waterfall reserves the catalog's section, and a wrapper replaces the tools
// in the result of `systemPrompt.assemble`.
import { isDeepStrictEqual } from 'node:util'
import type { Tool } from '../../index.js'
import type { Feature } from '../shared/feature.js'
import { monitorHook } from './hook-monitor.js'
import { interceptEvent } from './hooks.js'
import { LazySchemas } from './patches/lazy-schemas.js'
import { type Assemble, wrapAssemble } from './patches/prompt-assembly.js'
import { parseSdk, SDK_SECTION, type SdkSection } from './sdk.js'
import type { Agent, AssembleContext, Assembly, Context, Dispose } from './types.js'

const CATALOG_SECTION = 'tools:catalog'
/** The position of the section on a host without `getSectionOrder`. */
const DEFAULT_SECTION_ORDER = 150
const CODE_MODE_TOOL = 'run_code'

// The harness expands `{{x}}` in a section, but not in a variable's value, so the catalog is inserted as a variable.
const CATALOG_VARIABLE = 'lean_catalog'
const CATALOG_TEMPLATE = `{{${CATALOG_VARIABLE}}}`

/** The tools and the catalog of one request. */
export interface ToolProjection {
  /** In Code Mode, the bindings. */
  tools: readonly Tool[]
  catalog: string
  /** In Code Mode, the text of the section that lists the bindings. */
  sdk?: string
  /** The names of the tools that only the catalog shows. */
  deferred?: ReadonlySet<string>
}

/** The tools that the harness would send for one step of one agent. */
export interface ToolInput {
  agent: Agent
  /** Excludes the bridge tools. In Code Mode, the bindings. */
  tools: Tool[]
  /** Set in Code Mode. `declared` is `run_code`, the one tool of the request. */
  codeMode?: { sdk: SdkSection; declared: Tool[] }
  /** Whether the agent may call all of the bridge tools. */
  hasBridgeTools: boolean
  /** Whether a catalog would reach the model. */
  hasSection: boolean
}

export interface ToolProjector {
  /** The names of the tools that are registered for every agent, but sent only if `projectTools` returns them. */
  bridgeTools: readonly string[]
  /** Returns the projection of `toolInput`, or `undefined` to leave the request unmodified. Must not reject. */
  projectTools(toolInput: ToolInput): Promise<ToolProjection | undefined>
  /** Represents any change to a request's tools. */
  schemasFeature: Feature
  /** Represents replacing tools with the catalog. */
  deferralFeature: Feature
}

/** The plugin entry's changes to the prompt of one agent. */
interface PromptEdits {
  catalog: string
  sdk: { from: string; to: string } | undefined
}

const NO_EDITS: PromptEdits = { catalog: '', sdk: undefined }

/** Makes `projector` select the tools and the catalog of every request, until the entry of `ctx` unloads. */
export function registerToolProjector(ctx: Context, projector: ToolProjector): void {
  const { schemasFeature, deferralFeature } = projector
  const sdkOrder = ctx.get<{ getSectionOrder?(name: string): number }>('systemPrompt')?.getSectionOrder?.('TOOLS_SDK')
  const lastEdits = new WeakMap<Agent, PromptEdits>()
  const lazySchemas = new LazySchemas(ctx, (error) => schemasFeature.disable(error))
  const agentsWithoutBridgeTools = new WeakSet<Agent>()
  const isBridgeTool = ({ name }: Tool): boolean => projector.bridgeTools.includes(name)

  async function reserveSection(
    next: () => Promise<Assembly>,
    initial: Assembly,
    { agent }: AssembleContext,
  ): Promise<Assembly> {
    if (agent) lazySchemas.restoreSchemas(agent, initial.tools)
    let assembly = await next()
    if (assembly.sections.some(({ name }) => name === CATALOG_SECTION)) {
      deferralFeature.warn(`another plugin writes the ${CATALOG_SECTION} section`)
    } else {
      const section = { name: CATALOG_SECTION, text: CATALOG_TEMPLATE, order: sdkOrder ?? DEFAULT_SECTION_ORDER }
      assembly = { ...assembly, sections: [...assembly.sections, section] }
    }
    // A host whose waterfall has no tools renders the prompt right after it. So the last step's edits are applied now,
    // and `editAssembly` assembles again if this step's edits differ.
    const edits = !assembly.tools && agent ? lastEdits.get(agent) : undefined
    return applyEdits(assembly, edits ?? NO_EDITS)
  }

  /** Returns the assembly without the bridge tools' bindings, for a Code Mode prompt that cannot be edited. */
  async function removeBridgeBindings(assemble: Assemble, context: AssembleContext, agent: Agent): Promise<Assembly> {
    agentsWithoutBridgeTools.add(agent)
    lastEdits.delete(agent)
    agent.ctx.get<{ restrict(filter: object): Dispose }>('tools')?.restrict({ deny: projector.bridgeTools })
    // The host caches a step's bindings by the identity of `toolStep`. With the cached list, the restriction would take
    // effect one request late, and the host would then append the whole section again.
    return assemble(context.toolStep ? { ...context, toolStep: Object.create(context.toolStep) } : context)
  }

  async function editAssembly(assemble: Assemble, context: AssembleContext): Promise<Assembly> {
    const { agent } = context
    let assembly = await assemble(lazySchemas.withholdFromStep(context))
    // The waterfall listener has not restored the schemas if the tools do not pass through it, or if it was skipped.
    if (agent) lazySchemas.restoreSchemas(agent, assembly.tools)
    if (!Array.isArray(assembly.tools)) throw new Error('the result of systemPrompt.assemble has no tools')
    const declared = assembly.tools.filter((tool) => !isBridgeTool(tool))
    if (!agent) return { ...assembly, tools: declared }
    const previousEdits = lastEdits.get(agent) ?? NO_EDITS
    const isCodeMode = declared.some(({ name }) => name === CODE_MODE_TOOL)
    const hasOnlyBindings = isCodeMode && declared.length === 1
    const sdkText = getOriginalSdkText(assembly, previousEdits)
    const sdk = hasOnlyBindings ? parseSdk(sdkText) : undefined
    if (isCodeMode && !sdk) {
      const listsBridgeTools = projector.bridgeTools.some((toolName) =>
        assembly.sections.some(({ text }) => text.includes(toolName)),
      )
      if (listsBridgeTools && !agentsWithoutBridgeTools.has(agent)) {
        if (hasOnlyBindings) deferralFeature.warn(`the ${SDK_SECTION} section of Code Mode has an unknown format`)
        assembly = await removeBridgeBindings(assemble, context, agent)
      }
      return { ...assembly, tools: declared }
    }

    const toolInput = buildToolInput(agent, assembly, sdk && { sdk, declared })
    const projection = await projector.projectTools(toolInput)
    const edits = {
      catalog: projection?.catalog ?? '',
      sdk: sdk && { from: sdk.text, to: projection?.sdk ?? sdk.render(toolInput.tools) },
    }
    lastEdits.set(agent, edits)
    lazySchemas.expectUnread(agent, projection?.deferred)
    const isAlreadyRendered = assembly.systemUpdates !== undefined
    if (isAlreadyRendered && !isDeepStrictEqual(edits, previousEdits)) assembly = await assemble(context)
    // The harness logs the tools, and accepts only plain values for that. Copying a tool reads its lazy schema.
    const tools = projection && !sdk ? [...projection.tools] : declared.map((tool) => ({ ...tool }))
    return { ...applyEdits(assembly, edits), tools }
  }

  /** Runs `editAssembly`. If it fails, the wrapper assembles again, and that prompt must not carry earlier edits. */
  async function editOrResetAssembly(assemble: Assemble, context: AssembleContext): Promise<Assembly> {
    try {
      return await editAssembly(assemble, context)
    } catch (error) {
      if (context.agent) lastEdits.delete(context.agent)
      throw error
    }
  }

  function buildToolInput(agent: Agent, assembly: Assembly, codeMode: ToolInput['codeMode']): ToolInput {
    const allTools = codeMode?.sdk.bindings ?? assembly.tools ?? []
    const tools = allTools.filter((tool) => !isBridgeTool(tool))
    const hasBridgeTools =
      deferralFeature.isEnabled &&
      projector.bridgeTools.length > 0 &&
      allTools.length - tools.length === projector.bridgeTools.length
    return {
      agent,
      tools,
      codeMode,
      hasBridgeTools,
      hasSection: assembly.sections.some(({ text }) => text === CATALOG_TEMPLATE),
    }
  }

  monitorHook(ctx, wrapAssemble(ctx, schemasFeature, editOrResetAssembly))
  monitorHook(ctx, interceptEvent(ctx, 'system-prompt/assemble', deferralFeature, reserveSection, { prepend: true }))
}

function applyEdits(assembly: Assembly, { catalog, sdk }: PromptEdits): Assembly {
  const sections = assembly.sections.map((section) =>
    section.name === SDK_SECTION && section.text === sdk?.from ? { ...section, text: sdk.to } : section,
  )
  return { ...assembly, sections, variables: { ...assembly.variables, [CATALOG_VARIABLE]: catalog } }
}

/** Returns the harness's unmodified bindings section, even if the waterfall has already applied the `sdk` edit. */
function getOriginalSdkText({ sections, systemUpdates }: Assembly, { sdk }: PromptEdits): string {
  const text = sections.find(({ name }) => name === SDK_SECTION)?.text ?? ''
  return systemUpdates !== undefined && text === sdk?.to ? sdk.from : text
}
