// The result entry's config schema: every key with its default. `docs/configuration.md` explains them.
import * as v from 'valibot'
import { native } from '../../index.js'
import {
  ConfigError,
  createEnumSchema,
  createFlagSchema,
  createIntegerSchema,
  createMappingSchema,
  createNumberSchema,
  createSectionSchema,
  nonBlankSchema,
  parseConfig,
  toolPatternsSchema,
} from './schema.js'

const strategySchema = createEnumSchema(['auto', 'worker', 'extract'])

const ruleSchema = createMappingSchema({
  id: v.nullish(nonBlankSchema),
  match: createSectionSchema({ tools: v.nullish(toolPatternsSchema, []), minBytes: v.nullish(createIntegerSchema(0)) }),
  action: v.nullish(createEnumSchema(['offload', 'passthrough']), 'offload'),
  strategy: v.nullish(strategySchema),
  worker: v.nullish(nonBlankSchema),
  prompt: v.nullish(nonBlankSchema),
})

// No defaults here, since a key that a worker omits is inherited from `workers.default`.
const workerSchema = createSectionSchema({
  subagentProvider: v.optional(nonBlankSchema),
  provider: v.nullish(nonBlankSchema),
  model: v.nullish(nonBlankSchema),
  maxTokens: v.nullish(createIntegerSchema(1)),
  timeoutMs: v.optional(createIntegerSchema(100)),
})

const BUILT_IN_WORKER = {
  subagentProvider: 'direct',
  provider: null as string | null,
  model: null as string | null,
  maxTokens: 4000 as number | null,
  timeoutMs: 45_000,
}

const storeSchema = createSectionSchema({
  root: v.nullish(nonBlankSchema, null),
  retentionDays: v.nullish(createNumberSchema(0.01, 36_500), null),
})

const priceSchema = v.nullish(createNumberSchema(0, 1e6), null)

const configSchema = createSectionSchema({
  enabled: createFlagSchema(true),
  strategy: v.nullish(strategySchema, 'auto'),
  keep: v.nullish(createNumberSchema(0.01, 1), 0.25),
  routing: createSectionSchema({
    mode: v.nullish(createEnumSchema(['allowlist', 'denylist']), 'allowlist'),
    allow: v.nullish(toolPatternsSchema, [
      'read',
      'grep',
      'search',
      'web_fetch',
      'bash',
      'pwsh',
      'job_output',
      'run_code',
    ]),
    deny: v.nullish(toolPatternsSchema, []),
    thresholds: createSectionSchema({
      minBytes: v.nullish(createIntegerSchema(1), 12_000),
      minEstimatedTokens: v.nullish(createIntegerSchema(1), 3000),
    }),
    rules: v.nullish(v.array(ruleSchema, 'it must be a list of rules'), []),
  }),
  repeats: createSectionSchema({ enabled: createFlagSchema(true) }),
  fold: createSectionSchema({
    enabled: createFlagSchema(true),
    minContextTokens: v.nullish(createIntegerSchema(0), 64_000),
    keepSteps: v.nullish(createIntegerSchema(1), 20),
    keepTokens: v.nullish(createIntegerSchema(0), 24_000),
  }),
  workers: v.nullish(v.record(v.string(), workerSchema, 'it must be a mapping of names to workers'), {}),
  defaultWorker: v.nullish(nonBlankSchema, 'default'),
  context: createSectionSchema({
    includeLastUserMessage: createFlagSchema(true),
    maxParentContextBytes: v.nullish(createIntegerSchema(256), 12_000),
  }),
  payload: createSectionSchema({ maxBytes: v.nullish(createIntegerSchema(1024), 300_000) }),
  validation: createSectionSchema({
    maxOutputBytes: v.nullish(createIntegerSchema(256), 20_000),
    requireReduction: createFlagSchema(true),
    minReductionRatio: v.nullish(createNumberSchema(0, 0.95), 0.15),
  }),
  fallback: createSectionSchema({
    mode: v.nullish(createEnumSchema(['original', 'extract', 'truncate', 'error']), 'original'),
  }),
  annotation: createSectionSchema({ enabled: createFlagSchema(false) }),
  concurrency: createSectionSchema({
    maxWorkersPerAgent: v.nullish(createIntegerSchema(1), 3),
    maxWorkersGlobal: v.nullish(createIntegerSchema(1), 8),
  }),
  prompts: v.nullish(v.record(v.string(), nonBlankSchema, 'it must be a mapping of names to text'), {}),
  store: storeSchema,
  telemetry: createSectionSchema({ enabled: createFlagSchema(true) }),
  prices: createSectionSchema({
    currency: v.nullish(nonBlankSchema, 'USD'),
    input: priceSchema,
    cachedInput: priceSchema,
    cacheWrite: priceSchema,
    output: priceSchema,
    workerInput: priceSchema,
    workerOutput: priceSchema,
    cacheMinutes: v.nullish(createNumberSchema(0, 1e6), null),
  }),
})

export type WorkerConfig = typeof BUILT_IN_WORKER

export type Config = Omit<v.InferOutput<typeof configSchema>, 'workers'> & { workers: Record<string, WorkerConfig> }

/** Validates the config `input` and applies the defaults. Throws a `ConfigError` if it is invalid. */
export function resolveConfig(input: unknown): Config {
  const config = parseConfig(configSchema, input)
  const defaultWorkerConfig = { ...BUILT_IN_WORKER, ...config.workers.default } as WorkerConfig
  const namedWorkers = Object.entries(config.workers).map(([name, overrides]) => [
    name,
    { ...defaultWorkerConfig, ...overrides },
  ])
  const workers: Config['workers'] = { default: defaultWorkerConfig, ...Object.fromEntries(namedWorkers) }

  const prompts = [...new Set([...native().listBundledPrompts(), ...Object.keys(config.prompts)])]
  assertKnownName(Object.keys(workers), 'defaultWorker', config.defaultWorker)
  for (const [index, { worker, prompt }] of config.routing.rules.entries()) {
    assertKnownName(Object.keys(workers), `routing.rules.${index}.worker`, worker)
    assertKnownName(prompts, `routing.rules.${index}.prompt`, prompt)
  }
  return { ...config, workers }
}

function assertKnownName(knownNames: string[], key: string, name: string | null | undefined): void {
  if (name != null && !knownNames.includes(name))
    throw new ConfigError(key, name, `it must be one of ${knownNames.join(', ')}`)
}

/** Reads the store root and whether the ledger is enabled from `input`, even if its other keys are invalid. */
export function parseStoreConfig(input: unknown): { root: string | null; hasLedger: boolean } {
  const config = input as { store?: { root?: unknown }; telemetry?: { enabled?: unknown } } | undefined
  const root = config?.store?.root
  return { root: v.is(nonBlankSchema, root) ? root : null, hasLedger: config?.telemetry?.enabled !== false }
}
