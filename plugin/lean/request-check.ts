// Verifies that a request contained the tools and the catalog that the schema entry planned for it.

import { observeSessionEvents } from '../host/log.js'
import { getLoggedRequest, type LoggedRequest } from '../host/logged-request.js'
import type { Context, Session } from '../host/types.js'
import { BRIDGE_TOOLS } from '../shared/bridge-tools.js'
import type { Feature } from '../shared/feature.js'
import type { ProjectionPlan } from './plan.js'

export class RequestCheck {
  /** The unverified plans since each session's last reply. The host may assemble a prompt that it never sends. */
  readonly #pendingPlans = new WeakMap<Session, Set<ProjectionPlan>>()
  readonly #verifiedPlans = new WeakMap<Session, ProjectionPlan>()

  /** Disables `feature` when a request matches none of the plans that were made for it. */
  constructor(ctx: Context, feature: Feature) {
    observeSessionEvents(ctx, (session, { type }) => {
      const mismatch = type === 'assistant/message' ? this.#verifyRequest(session) : undefined
      if (mismatch !== undefined) feature.disable(mismatch)
    })
  }

  /** Registers `plan` as a candidate for the next request of `session`. */
  expectPlan(session: Session, plan: ProjectionPlan): void {
    const plans = this.#pendingPlans.get(session) ?? new Set()
    this.#pendingPlans.set(session, plans.add(plan))
  }

  #verifyRequest(session: Session): string | undefined {
    const plans = [...(this.#pendingPlans.get(session) ?? [])]
    this.#pendingPlans.delete(session)
    if (plans.some((plan) => plan === this.#verifiedPlans.get(session))) return undefined
    const request = plans.length > 0 ? getLoggedRequest(session) : undefined
    if (!request) return undefined
    let mismatch: string | undefined
    for (const plan of plans) {
      mismatch = findMismatch(plan, request)
      if (mismatch !== undefined) continue
      this.#verifiedPlans.set(session, plan)
      break
    }
    return mismatch
  }
}

/** Describes how a logged request differs from `plan`. Other plugins may add, remove or edit the tools of `plan`. */
function findMismatch(plan: ProjectionPlan, { tools, hasBindings, prompt }: LoggedRequest): string | undefined {
  const isCodeMode = plan.projection.sdk !== undefined
  if (isCodeMode !== hasBindings) return undefined
  const sentTools = new Map(tools.map((tool) => [tool.name, tool]))
  const undeferredName = [...plan.deferred].find((name) => sentTools.has(name))
  if (undeferredName !== undefined) return `the request still declared the deferred tool ${undeferredName}`
  for (const name of BRIDGE_TOOLS) {
    const isPlanned = plan.projection.tools.some((tool) => tool.name === name)
    if (isPlanned && !sentTools.has(name)) return `the request did not declare ${name}`
    if (!isPlanned && sentTools.has(name)) return `the request declared ${name}, which it does not need`
  }
  if (!prompt.includes(plan.projection.catalog.trim())) return 'the system prompt did not contain the tool catalog'
  const shrunkTools = plan.projection.tools.filter(({ name }) => plan.shrunk.has(name) && sentTools.has(name))
  const isSentLonger = (tool: { name: string }): boolean =>
    JSON.stringify(sentTools.get(tool.name)).length > JSON.stringify(tool).length
  const areAllLonger = shrunkTools.length > 0 && shrunkTools.every(isSentLonger)
  return areAllLonger ? `the request did not contain the short form of ${shrunkTools[0]?.name}` : undefined
}
