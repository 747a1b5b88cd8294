// Decides whether a call to a shrunk or deferred tool may run, or gets the tool's definition instead.
import { createHash } from 'node:crypto'
import type { Conversation } from '../../binding.cjs'
import { native, type Tool } from '../../index.js'
import type { Execution } from '../host/types.js'
import { isMapping } from '../shared/values.js'
import type { ToolView } from './view.js'

const MAX_REFUSED_CALLS = 256

export interface CallRefusal {
  reason: 'unseen' | 'invalid'
  message: string
}

/** Tracks one agent's refusals by step, since a refusal is in the model's context only from the next step on. */
export class CallGate {
  #stepIndex = 0
  /** The step in which each invalid call was first refused, by the call's hash. */
  readonly #refusedCalls = new Map<string, number>()
  /** The step in which each tool's definition was last returned instead of a result. */
  readonly #definitionSteps = new Map<string, number>()
  /** The messages of this step's refusals that returned a definition missing from the context, by call id. */
  readonly #unseenRefusals = new Map<string, string>()

  advanceStep(): void {
    this.#stepIndex++
    this.#unseenRefusals.clear()
  }

  async findRefusal(view: ToolView, exec: Execution, conversation: Conversation): Promise<CallRefusal | undefined> {
    const { name, arguments: args } = exec
    const isDeferred = view.plan.deferred.has(name)
    const tool = isDeferred || view.plan.shrunk.has(name) ? view.findDefinition(name) : undefined
    if (!tool) return undefined
    const { unseen, invalid, forms, warns } = await validateCall(tool, args)
    const isRepeat = invalid !== undefined && this.#recordRefusal(name, args)
    // A refusal aborts a running program, possibly after side effects. So in Code Mode the definition is required first
    // only if the call is invalid, or the tool's description has a warning.
    const requiresDefinition = isDeferred && (!view.isCodeMode || invalid !== undefined || warns)
    if (requiresDefinition && !this.#isDefinitionVisible(forms, name, conversation)) {
      this.#definitionSteps.set(name, this.#stepIndex)
      this.#unseenRefusals.set(exec.callId, unseen)
      return { reason: 'unseen', message: unseen }
    }
    return invalid === undefined || isRepeat ? undefined : { reason: 'invalid', message: invalid }
  }

  /** Returns the refusal message of `callId`, if the call was refused because the definition was not in the context. */
  getUnseenRefusal(callId: string): string | undefined {
    return this.#unseenRefusals.get(callId)
  }

  /** Records the invalid call of `name` with `args`. Returns whether an earlier step made the same call. */
  #recordRefusal(name: string, args: unknown): boolean {
    const key = createHash('sha256')
      .update(JSON.stringify([name, args], sortObjectKeys))
      .digest('base64')
    if (this.#refusedCalls.size >= MAX_REFUSED_CALLS && !this.#refusedCalls.has(key)) this.#refusedCalls.clear()
    const firstStepIndex = this.#refusedCalls.get(key) ?? this.#stepIndex
    this.#refusedCalls.set(key, firstStepIndex)
    return firstStepIndex < this.#stepIndex
  }

  /**
   * Returns whether one of the `forms` of the definition of `name` is in the context. Searches `conversation` and does
   * not track lookups, so the result stays correct after a compaction, a resume or a change of the tool.
   */
  #isDefinitionVisible(forms: string[], name: string, conversation: Conversation): boolean {
    // A definition from the previous step counts even if the harness truncated it. Otherwise the tool could never run.
    return (
      this.#definitionSteps.get(name) === this.#stepIndex - 1 || forms.some((form) => conversation.isTextVisible(form))
    )
  }
}

/** Validates `args` against the full schema of `tool`. */
export const validateCall = (tool: Tool, args: unknown) =>
  native().validateCall(JSON.stringify(tool), JSON.stringify(args) ?? 'null')

function sortObjectKeys(_: string, value: unknown): unknown {
  if (!isMapping(value)) return value
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
}
