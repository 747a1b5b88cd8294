// The schema entry's per-agent logic: projects the tools before each step, and checks each call before it runs.
import { estimateTokens } from '../../index.js'
import type { AgentLeanOptions } from '../config/lean.js'
import type { ToolInput, ToolProjection } from '../host/assembly.js'
import { isUnderAutoReview } from '../host/auto-review.js'
import { isDispatched } from '../host/dispatch.js'
import { getLoggedRequest } from '../host/logged-request.js'
import type { Agent, Context, Execution, PreDecision, Session } from '../host/types.js'
import { attachSessionTracker, type SessionTracker } from '../runtime/session-tracker.js'
import type { Telemetry } from '../runtime/telemetry/index.js'
import type { Feature } from '../shared/feature.js'
import type { FailOpenRunner } from '../shared/warnings.js'
import { FamiliarToolSelector } from './familiar.js'
import { CallGate } from './gate.js'
import { ProjectionPlanner } from './planner.js'
import { RequestCheck } from './request-check.js'
import { ToolView } from './view.js'

/** The state of an agent whose tools are projected: the view of its last request, and the gate for its calls. */
export interface AgentState {
  view: ToolView
  gate: CallGate
}

/**
 * The agents whose last request was projected. The map outlives the plugin entry: a change of settings reloads the
 * entry, possibly while the model is still responding to a request of the previous instance.
 */
const agentStates = new WeakMap<Agent, AgentState>()

/** Returns the projection in the last request of a resumed `session`. The full system prompt is used as its catalog. */
function getLastProjection(session: Session): ToolProjection | undefined {
  const request = getLoggedRequest(session)
  return request && { tools: request.tools, catalog: request.prompt }
}

export class AgentRegistry {
  readonly #ctx: Context
  readonly #sessionTracker: SessionTracker
  readonly #telemetry: Telemetry
  readonly #familiarSelector: FamiliarToolSelector
  readonly #planner: ProjectionPlanner
  readonly #requestCheck: RequestCheck

  constructor(ctx: Context, telemetry: Telemetry, tryOrWarn: FailOpenRunner, schemasFeature: Feature) {
    this.#requestCheck = new RequestCheck(ctx, schemasFeature)
    this.#ctx = ctx
    this.#sessionTracker = attachSessionTracker(ctx)
    this.#telemetry = telemetry
    this.#familiarSelector = new FamiliarToolSelector(ctx, telemetry)
    this.#planner = new ProjectionPlanner(this.#familiarSelector, tryOrWarn)
  }

  getState(agent: Agent | undefined): AgentState | undefined {
    return agent && agentStates.get(agent)
  }

  /**
   * Returns the projection of `toolInput` for one step. `settings` is undefined if the entry does not apply to the
   * agent.
   */
  async projectTools(
    toolInput: ToolInput,
    settings: AgentLeanOptions | undefined,
  ): Promise<ToolProjection | undefined> {
    const { agent } = toolInput
    const { view: previousView, gate = new CallGate() } = agentStates.get(agent) ?? {}
    agentStates.delete(agent)
    if (!settings || toolInput.tools.length === 0) return undefined
    const codeMode = toolInput.codeMode !== undefined
    const defer = toolInput.hasBridgeTools && (codeMode || !isUnderAutoReview(this.#ctx, agent))
    const options = { ...settings, catalog: settings.catalog && toolInput.hasSection, defer, codeMode }
    const plan = previousView?.plan.matchesInput(toolInput, options)
      ? previousView.plan
      : await this.#planner.createPlan(
          toolInput,
          options,
          previousView?.plan.projection ?? getLastProjection(agent.session),
        )
    const conversation = await this.#sessionTracker.getConversation(agent.session)
    conversation.setSchemaSaving(plan.metrics.tokensBefore - plan.metrics.tokensAfter)
    gate.advanceStep()
    this.#requestCheck.expectPlan(agent.session, plan)
    agentStates.set(agent, { view: new ToolView(this.#ctx.tools, toolInput, plan), gate })
    this.#telemetry.recordEvent({ event: 'lean.projected', ...plan.metrics }, agent.session)
    return plan.projection
  }

  /**
   * Checks the model's call `exec` against the definitions in its context. May change `decision` to a denial, and never
   * allows a denied call.
   */
  async checkCall(exec: Execution, decision: PreDecision): Promise<PreDecision> {
    const { agent, name: tool } = exec
    const agentState = this.getState(agent)
    if (!agent || !agentState || decision.kind === 'deny' || decision.kind === 'cancel') return decision
    const isInnerCall = isDispatched(exec)
    const conversation = await this.#sessionTracker.getConversation(agent.session)
    // A call made by another tool or plugin is not checked against the model's context.
    const isModelCall =
      isInnerCall || (exec.parent ? agentState.view.isCodeMode : conversation.hasOpenCall(exec.callId))
    if (!isModelCall) return decision
    const refusal = await agentState.gate.findRefusal(agentState.view, exec, conversation)
    if (refusal) {
      const { reason, message } = refusal
      this.#telemetry.recordEvent(
        { event: 'lean.refused', tool, reason, tokens: estimateTokens(message) },
        agent.session,
      )
      return { kind: 'deny', reason: message }
    }
    this.#familiarSelector.recordUse(tool, agent.session)
    if (decision.kind !== 'ask' || !isInnerCall) return decision
    // An approval prompt shows the reason beside the outer `lean_call`, so the reason must include the inner call.
    const callText = `${tool} ${JSON.stringify(exec.arguments)}`
    return { ...decision, reason: decision.reason ? `${decision.reason}\n${callText}` : callText }
  }
}
