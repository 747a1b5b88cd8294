// Resolves the prices for `report` and `estimate`. Command-line flags override the config.

import { type Config, resolveConfig } from '../config/offload.js'
import { isComputed, type ResolvedEntry } from '../host/patch.js'
import { lacksInputPrice } from '../shared/metrics.js'
import { toRecord } from '../shared/values.js'
import { getCommonValue } from './setup/settings.js'

const PRICE_KEYS = ['input', 'cachedInput', 'cacheWrite', 'output', 'workerInput', 'workerOutput'] as const

export type PriceFlags = { currency?: string } & { [Rate in (typeof PRICE_KEYS)[number] as `${Rate}Price`]?: number }

/** Returns the prices of `pluginEntries` overridden by `flags`, and a note for each setting that was ignored. */
export function resolvePrices(
  pluginEntries: ResolvedEntry[],
  flags: PriceFlags,
): { prices: Config['prices']; notes: string[] } {
  const flagEntries = [
    ['currency', flags.currency],
    ...PRICE_KEYS.map((priceKey) => [priceKey, flags[`${priceKey}Price`]]),
  ]
  const overrides = Object.fromEntries(flagEntries.filter(([, value]) => value !== undefined))
  const applyOverrides = (prices: unknown): Config['prices'] => ({ ...resolveConfig({ prices }).prices, ...overrides })
  const configuredPrices = pluginEntries.map(({ config }) => toRecord(config).prices).filter((prices) => prices != null)
  const prices = getCommonValue(configuredPrices.map(applyOverrides), 'prices') ?? applyOverrides({})
  const notes = [
    pluginEntries.some((pluginEntry) => isComputed(pluginEntry, 'prices')) &&
      'Prices that are !!js expressions are not read.',
    lacksInputPrice(prices) && 'Your currency and other prices count only once prices.input is set.',
  ]
  return { prices, notes: notes.filter((note) => note !== false) }
}
