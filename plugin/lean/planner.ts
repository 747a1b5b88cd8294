// Creates the plan for an agent that has no plan yet, or whose tools have changed.
import { isDeepStrictEqual } from 'node:util'
import type { AgentLeanOptions } from '../config/lean.js'
import type { ToolInput, ToolProjection } from '../host/assembly.js'
import type { FailOpenRunner } from '../shared/warnings.js'
import type { FamiliarToolSelector } from './familiar.js'
import { ProjectionPlan } from './plan.js'

export class ProjectionPlanner {
  readonly #familiarSelector: FamiliarToolSelector
  readonly #tryOrWarn: FailOpenRunner
  /** The initial plan of the most recent new conversation. The next conversation usually has the same tools. */
  #initialPlanCache: { plan: ProjectionPlan; familiarSelector: string[] } | undefined

  constructor(familiarSelector: FamiliarToolSelector, tryOrWarn: FailOpenRunner) {
    this.#familiarSelector = familiarSelector
    this.#tryOrWarn = tryOrWarn
  }

  /** Returns the plan for `toolInput`. `previous` is the projection of the conversation's last request, if any. */
  async createPlan(
    toolInput: ToolInput,
    options: AgentLeanOptions,
    previous: ToolProjection | undefined,
  ): Promise<ProjectionPlan> {
    const selectFamiliarTools = () =>
      this.#familiarSelector.selectTools(toolInput.tools, options, toolInput.agent.session)
    const familiar = (await this.#tryOrWarn('no tool is familiar', selectFamiliarTools)) ?? []
    if (previous) return ProjectionPlan.create(toolInput, options, familiar, previous)
    const cached = this.#initialPlanCache
    if (cached?.plan.matchesInput(toolInput, options) && isDeepStrictEqual(cached.familiarSelector, familiar))
      return cached.plan
    const plan = await ProjectionPlan.create(toolInput, options, familiar)
    this.#initialPlanCache = { plan, familiarSelector: familiar }
    return plan
  }
}
