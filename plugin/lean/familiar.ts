// Learns from the ledger which MCP tools this user calls, so that those stay declared when their server is deferred.
import { native, type Tool, toLines } from '../../index.js'
import type { AgentLeanOptions } from '../config/lean.js'
import { findDelegatingSession } from '../host/log.js'
import { isMcpTool } from '../host/tool-name.js'
import type { Context, Session } from '../host/types.js'
import type { Telemetry } from '../runtime/telemetry/index.js'

export class FamiliarToolSelector {
  readonly #ctx: Context
  readonly #telemetry: Telemetry
  readonly #usedTools = new WeakMap<Session, Set<string>>()

  constructor(ctx: Context, telemetry: Telemetry) {
    this.#ctx = ctx
    this.#telemetry = telemetry
  }

  /**
   * Records the first use of `tool` in `session`. Later uses are ignored, since the selection counts conversations. A
   * subagent's use is attributed to its delegating conversation.
   */
  recordUse(tool: string, session: Session): void {
    if (!isMcpTool(tool)) return
    const parent = findDelegatingSession(this.#ctx, session)
    if (parent) {
      this.recordUse(tool, parent)
      return
    }
    const usedTools = this.#usedTools.get(session) ?? new Set()
    if (usedTools.has(tool)) return
    this.#usedTools.set(session, usedTools.add(tool))
    this.#telemetry.recordEvent({ event: 'lean.used', tool }, session)
  }

  /** Returns the names of the familiar tools, which may include some that are not among `tools`. */
  async selectTools(tools: Tool[], options: AgentLeanOptions, session: Session): Promise<string[]> {
    const root = this.#telemetry.ledgerRoot
    const mayDefer =
      options.level !== 'compact' && options.level !== 'contract' && tools.some(({ name }) => isMcpTool(name))
    if (root === null || options.familiarTokens === 0 || !mayDefer) return []
    this.#telemetry.flush()
    const usage = await native().readToolUsage(root)
    const knownNames = new Set([...usage.uses.flat(), ...usage.choice])
    if (knownNames.size === 0) return []
    const candidates = toLines(tools.filter(({ name }) => knownNames.has(name)))
    const names = await native().selectFamiliarTools(usage, candidates, JSON.stringify(options), options.familiarTokens)
    // The selection is saved only if it adds a name. A selection that only removes names may result from this agent's
    // smaller budget, and should not apply to other agents.
    if (names.some((name) => !usage.choice.includes(name))) {
      this.#telemetry.recordEvent({ event: 'lean.familiar', tools: names }, session)
    }
    return names
  }
}
