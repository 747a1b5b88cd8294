// The `dsh-tool-offload` plugin entry: shrinks tool results before the model receives them, and folds old steps.
//
// It replaces only a result's `content`, and only after the original is saved. The decisions of inner listeners are
// preserved, and the harness's spill policy, an outer listener, receives the excerpt. An error leaves the result or the
// conversation unmodified, and is reported to the user once.
import type { OriginalStoreHandle } from '../../binding.cjs'
import { native, toJson } from '../../index.js'
import { type Config, parseStoreConfig, resolveConfig } from '../config/offload.js'
import { resolveStoreRoot } from '../host/home.js'
import type { Context } from '../host/types.js'
import { WorkerHost } from '../host/worker.js'
import { OffloadEligibility } from '../runtime/eligibility.js'
import { type PluginStatus, registerPluginStatus } from '../runtime/plugin-status.js'
import { attachSessionTracker, type SessionTracker } from '../runtime/session-tracker.js'
import { DAY_MS, StoreDirectory } from '../runtime/store.js'
import { attachTelemetry, type Telemetry } from '../runtime/telemetry/index.js'
import { mountWebApp } from '../server/mount.js'
import { Feature } from '../shared/feature.js'
import { getErrorMessage } from '../shared/values.js'
import { createFailOpenRunner, createNotifier, type Notify } from '../shared/warnings.js'
import { createOffloadCommand } from './command.js'
import { registerFolding } from './folding.js'
import { createRecallTool, RECALL_TOOL } from './recall-tool.js'
import { registerResultHook } from './result-hook.js'
import { getStats, summarizeConfig } from './stats.js'
import { WorkerPool } from './workers.js'
import { registerWriteGuard, type WriteGuard } from './write-guard.js'

export const name = 'dsh-tool-offload'
export const inject = ['tools']

/** The services that the plugin entry creates regardless of its config. */
interface ResultEntryServices {
  ctx: Context
  sessionTracker: SessionTracker
  guard: WriteGuard
  originals: OriginalStoreHandle
  resultsFeature: Feature
  eligibility: OffloadEligibility
  store: StoreDirectory
  telemetry: Telemetry
  notify: Notify
}

export function apply(ctx: Context, input: unknown): void {
  const notify = createNotifier(name)
  const tryOrWarn = createFailOpenRunner(notify)
  tryOrWarn('the web app shows nothing of the plugin', () => mountWebApp(ctx, tryOrWarn))
  tryOrWarn('results are not shrunk', () => {
    const pluginStatus = registerPluginStatus(ctx, name, input)
    const services = createServices(ctx, input, notify)
    pluginStatus.services = services
    let config: Config | undefined
    let disabledReason: string | undefined
    try {
      config = resolveConfig(input)
      startOffloading(services, config, pluginStatus)
      if (!config.enabled) disabledReason = 'the config has enabled: false.'
    } catch (error) {
      disabledReason = getErrorMessage(error)
      notify('start', `results are not shrunk: ${disabledReason}`)
    }
    tryOrWarn('there is no ctx.toolOffload', () =>
      ctx.provide('toolOffload', { stats: () => getStats(services.telemetry, config) }),
    )
    ctx.inject(['commands'], (scope) => {
      tryOrWarn('there is no /offload', () =>
        scope
          .get<{ register(command: object): unknown }>('commands')
          ?.register(createOffloadCommand(services, disabledReason)),
      )
    })
  })
}

/**
 * Creates the services even if `input` is invalid or disabled: resumed conversations need recall and the write guard.
 */
function createServices(ctx: Context, input: unknown, notify: Notify): ResultEntryServices {
  const { root: configuredRoot, hasLedger } = parseStoreConfig(input)
  const root = resolveStoreRoot(configuredRoot)
  const originals = new (native().OriginalStoreHandle)(root)
  const store = new StoreDirectory(root)
  const telemetry = attachTelemetry(ctx)
  const sessionTracker = attachSessionTracker(ctx)
  telemetry.ledgerRoot = hasLedger ? root : null

  const recall = createRecallTool({ ctx, originals, sessionTracker, telemetry })
  const recallFeature = new Feature(`nothing is shrunk or folded, since ${RECALL_TOOL} is unavailable`, notify)
  try {
    ctx.tools.register(recall)
  } catch (error) {
    recallFeature.disable(error)
  }
  const resultsFeature = new Feature('results are not shrunk', notify)
  const eligibility = new OffloadEligibility({ ctx, recall, recallFeature, sessionTracker, store })
  const guard = registerWriteGuard({ ctx, sessionTracker, originals, telemetry, notify, resultsFeature })
  return { ctx, sessionTracker, guard, originals, resultsFeature, eligibility, store, telemetry, notify }
}

function startOffloading(services: ResultEntryServices, config: Config, pluginStatus: PluginStatus): void {
  const { ctx, sessionTracker, originals, telemetry, notify } = services
  const decider = new (native().OffloadDecider)(toJson(config), originals)
  const childFeature = new Feature('workers do not run as subagents', notify)
  const host = new WorkerHost(ctx, childFeature, (session) => sessionTracker.ignoreSession(session))
  const workers = new WorkerPool(config, host, notify)
  ctx.effect(() => () => workers.cancelAll())
  pluginStatus.getPauses = () => workers.listPauses()
  telemetry.prices = new (native().ConfiguredPrices)(toJson(config.prices))

  if (config.enabled) registerResultHook({ ...services, decider, host, workers }, config)
  if (config.enabled && config.fold.enabled) registerFolding({ ...services, decider })
  if (config.store.retentionDays !== null) pruneDaily(services, config.store.retentionDays)
  const { workers: _, thresholds, ...summary } = summarizeConfig(config)
  telemetry.recordEvent({ event: 'offload.plugin_ready', ...summary, ...thresholds })
}

function pruneDaily({ ctx, store, notify }: ResultEntryServices, retentionDays: number): void {
  const pruneStore = (): unknown =>
    store
      .prune(retentionDays * DAY_MS)
      .catch((error) => notify('prune', `old originals are not deleted: ${getErrorMessage(error)}`))
  pruneStore()
  const timer = setInterval(pruneStore, DAY_MS).unref()
  ctx.effect(() => () => clearInterval(timer))
}
