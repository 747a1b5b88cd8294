// Decides whether text may be omitted for an agent: it must be able to recall the text, and offloading must be on.
import type { Conversation } from '../../binding.cjs'
import { findDelegatingSession } from '../host/log.js'
import { isToolDeclared } from '../host/results.js'
import { findTool } from '../host/tool-registry.js'
import type { Agent, Context, Session, ToolDefinition, Tools } from '../host/types.js'
import type { Feature } from '../shared/feature.js'
import type { SessionTracker } from './session-tracker.js'
import type { StoreDirectory } from './store.js'

interface EligibilityDependencies {
  ctx: Context
  recall: ToolDefinition<string>
  recallFeature: Feature
  sessionTracker: SessionTracker
  store: StoreDirectory
}

export class OffloadEligibility {
  readonly #ctx: Context
  /** Cached, since an unloaded plugin entry can no longer get a service from its context. */
  readonly #tools: Tools
  readonly #recall: ToolDefinition<string>
  readonly #recallFeature: Feature
  readonly #sessionTracker: SessionTracker
  readonly #store: StoreDirectory
  readonly #isOffInStore = new WeakMap<Session, boolean>()

  constructor({ ctx, recall, recallFeature, sessionTracker, store }: EligibilityDependencies) {
    this.#recallFeature = recallFeature
    this.#ctx = ctx
    this.#tools = ctx.tools
    this.#recall = recall
    this.#sessionTracker = sessionTracker
    this.#store = store
  }

  canRecall(agent: Agent): boolean {
    const { name } = this.#recall
    try {
      // A host may return a copy of the definition, so the comparison is by `execute`.
      const registered = findTool(this.#tools, name, agent) as Partial<ToolDefinition<string>> | undefined
      return registered?.execute === this.#recall.execute && isToolDeclared(agent.session, name)
    } catch (error) {
      this.#recallFeature.warn(error)
      return false
    }
  }

  /**
   * Returns whether `/offload off` applies to `session`. The command is in the conversation's log, so a branch inherits
   * it. A subagent uses the setting of its delegating agent.
   */
  async isSwitchedOff(session: Session, conversation: Pick<Conversation, 'isSwitchedOff'>): Promise<boolean> {
    const delegator = findDelegatingSession(this.#ctx, session)
    if (delegator) return this.isSwitchedOff(delegator, await this.#sessionTracker.getConversation(delegator))
    if (!this.#isOffInStore.has(session)) this.#isOffInStore.set(session, this.#store.isSwitchedOff(session.header.id))
    return conversation.isSwitchedOff() ?? this.#isOffInStore.get(session) === true
  }
}
