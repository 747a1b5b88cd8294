// Configures a harness process that connects only to a scripted model: no credentials, no uploads and no telemetry.

/** The entries that contact DeepSeek's services or attach data to requests. A harness ignores an id that it lacks. */
const NETWORK_ENTRY_IDS = [
  'session-log-deepseek',
  'plugin-package-inventory-deepseek',
  'session-telemetry-otel',
  'desktop-product-telemetry',
  'product-analytics',
  'session-title-llm',
]

export const ISOLATION_PATCH = NETWORK_ENTRY_IDS.map((id) => ({ id, disabled: true }))

/**
 * Returns the environment of this process without the user's harness settings, for `home` and the model at `modelUrl`.
 */
export function buildIsolatedEnvironment(home: string, modelUrl: string): NodeJS.ProcessEnv {
  const isInherited = ([name]: [string, unknown]): boolean => !/^(DSH_|DEEPSEEK_)|_API_KEY$/i.test(name)
  const noProxy = ['127.0.0.1', process.env.NO_PROXY ?? process.env.no_proxy].filter(Boolean).join(',')
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(isInherited)),
    NO_PROXY: noProxy,
    no_proxy: noProxy,
    DSH_HOME: home,
    DSH_TELEMETRY_DISABLED: '1',
    DEEPSEEK_API_KEY: 'scripted',
    DEEPSEEK_BASE_URL: modelUrl,
    DEEPSEEK_SEARCH_BASE_URL: `${modelUrl}/anthropic`,
  }
}
