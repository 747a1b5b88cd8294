// Finds semantic errors in the `dsh-tool-offload` config: values that pass validation but cannot be intended.
import { native } from '../../../index.js'
import type { Config } from '../../config/offload.js'
import { BUILT_IN_PROVIDERS, type ConfiguredProviders } from '../../host/providers.js'
import { toRecord } from '../../shared/values.js'
import type { Finding } from './finding.js'

export type ConfigDiagnostic = [status: Finding['status'], message: string]

/** Placeholders that are common in documentation: `YOUR_PROVIDER`, `<model>`, `my-provider`, `...`. */
const PLACEHOLDER_PATTERNS = [
  /^[A-Z]+(_[A-Z]+)+$/,
  /^(<.*>|\$\{.*\}|\.{3}|…)$/,
  /^(your|my)[-_ ]|^(todo|changeme|provider|model|name)$/i,
]

const isPlaceholder = (name: string): boolean => PLACEHOLDER_PATTERNS.some((pattern) => pattern.test(name))

/** Returns diagnostics for `config`. Only values set in `rawConfig` are checked, since a default is no user error. */
export const collectDiagnostics = (
  config: Config,
  rawConfig: unknown,
  providers: ConfiguredProviders,
): ConfigDiagnostic[] => [
  ...checkWorkerConfig(config, toRecord(toRecord(rawConfig).workers), providers),
  ...checkRoutingConfig(config.routing, toRecord(toRecord(rawConfig).routing).allow != null),
]

function checkWorkerConfig(
  { workers }: Config,
  rawWorkers: Record<string, unknown>,
  { names, isComplete: areAll }: ConfiguredProviders,
): ConfigDiagnostic[] {
  return Object.entries(rawWorkers).flatMap(([workerName, workerFields]) => {
    const { provider, model } = toRecord(workerFields) as { provider?: string | null; model?: string | null }
    const diagnostics: ConfigDiagnostic[] = []
    const isUnknown = provider != null && !names.includes(provider)
    if (isUnknown) {
      const isDefiniteError = areAll || isPlaceholder(provider)
      const description = isPlaceholder(provider)
        ? 'a placeholder'
        : `not a provider${areAll ? '' : ', unless a plugin adds it'}`
      diagnostics.push([
        isDefiniteError ? 'fail' : 'warn',
        `workers.${workerName}.provider is ${provider}, which is ${description}; there are ${names.join(', ')}`,
      ])
    }
    // A custom provider may serve a model with such a name.
    const isCustomProvider = names.slice(BUILT_IN_PROVIDERS.length).includes(workers[workerName]?.provider ?? '')
    if (model != null && isPlaceholder(model)) {
      diagnostics.push([
        isCustomProvider ? 'warn' : 'fail',
        `workers.${workerName}.model is ${model}, which looks like a placeholder; name a real model`,
      ])
    }
    return diagnostics
  })
}

/**
 * Reports patterns in `allow` or `rules` that `deny` overrides. Denying a subset of an allowed pattern is the usual way
 * to define an exception, and is not reported.
 */
function checkRoutingConfig(
  { mode, allow, deny, rules }: Config['routing'],
  hasExplicitAllow: boolean,
): ConfigDiagnostic[] {
  const filterDeniedPatterns = (patterns: string[]): string[] =>
    patterns.filter((pattern) => deny.includes(pattern) || native().matchTools(deny, [pattern]).length > 0)
  const allowConflicts = filterDeniedPatterns(mode === 'allowlist' && hasExplicitAllow ? allow : []).map((tool) => [
    tool,
    'routing.allow',
  ])
  const ruleConflicts = rules.flatMap(({ action, match }, index) =>
    filterDeniedPatterns(action === 'offload' ? match.tools : []).map((tool) => [tool, `routing.rules.${index}`]),
  )
  return [...allowConflicts, ...ruleConflicts].map(([tool, key]) => [
    'warn',
    `${tool} is both in ${key} and denied by routing.deny, so it is never shrunk; take it out of one`,
  ])
}
