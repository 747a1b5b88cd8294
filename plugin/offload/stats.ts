// Builds the return value of `ctx.toolOffload.stats()`.

import { type Config, resolveConfig } from '../config/offload.js'
import type { Telemetry } from '../runtime/telemetry/index.js'

export function summarizeConfig({ enabled, routing, defaultWorker, workers, fallback }: Config) {
  const { mode, allow, deny, thresholds } = structuredClone(routing)
  return {
    enabled,
    mode,
    allow,
    deny,
    thresholds,
    defaultWorker,
    workers: Object.keys(workers),
    fallbackMode: fallback.mode,
  }
}

/** Returns the statistics of this process. `config` is undefined if the plugin entry's config is invalid. */
export function getStats(telemetry: Telemetry, config: Config | undefined) {
  const { unit, total } = telemetry.getProcessSummary()
  const { runtime, lean, billed, net, shareSaved } = total
  const divideOrZero = (sum: number, count: number): number => (count === 0 ? 0 : sum / count)
  const grossTokensSaved = runtime.estimatedInputTokens - runtime.estimatedOutputTokens
  return {
    bill: { currency: unit.currency, billed, net, shareSaved },
    runtime,
    derived: {
      reductionRatio: divideOrZero(runtime.inputBytes - runtime.outputBytes, runtime.inputBytes),
      avgDurationMs: divideOrZero(runtime.durationMsTotal, runtime.started),
      completionRate: divideOrZero(runtime.completed, runtime.started),
      grossTokensSaved,
      estimatedTokensSaved:
        grossTokensSaved - runtime.workerInputTokens - runtime.workerOutputTokens - runtime.recalledTokens,
    },
    lean,
    config: summarizeConfig(config ?? resolveConfig({ enabled: false })),
  }
}
