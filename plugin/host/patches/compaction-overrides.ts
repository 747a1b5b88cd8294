// Overrides two methods of the host's compaction service for a single call.
//
// Reason: `compactRegion` is the only way to replace messages that keeps the log readable without the plugin. But it
// asks a model for a summary and, from 0.4 on, quotes up to 32,768 tokens of the replaced messages. Neither can be
// turned off for one call. The service itself is not modified, so the host's own compactions are unaffected.
import type { CompactionService, ModelRoute } from '../types.js'
import { unwrapService } from './wrap-method.js'

/**
 * Returns a view of `service` whose summary is `record`, attributed to `route`, and whose checkpoint quotes nothing.
 */
export function overrideSummary(service: CompactionService, record: string, route: ModelRoute): CompactionService {
  // Through the proxy of a lookup, the service would see the caller's context, which lacks its dependencies.
  const original = unwrapService(service)
  const overrides: Partial<CompactionService> = {
    summarize: async () => ({ summary: [{ type: 'text', text: record }], ...route }),
    routedBudgets: (...args) => ({ ...original.routedBudgets?.(...args), quoteTokens: 0 }),
  }
  return new Proxy(original, {
    get: (target, key) => Reflect.get(Object.hasOwn(overrides, key) ? overrides : target, key),
  })
}
