// Formats numbers consistently for `/offload`, the command line, its HTML pages and the web app.

/** Formats `value` as a rounded integer with thousands separators. Never returns `-0`. */
export const formatInteger = (value: number): string => (Math.round(value) || 0).toLocaleString('en')

/** Formats `value` in compact notation, such as `12.4K`, as the web app formats its own counts. */
export const formatCompact = (value: number): string =>
  value.toLocaleString('en', { notation: 'compact', maximumSignificantDigits: 3 })

export const formatCount = (count: number, noun: string): string =>
  `${formatInteger(count)} ${noun}${count === 1 ? '' : 's'}`

export const formatPercent = (part: number, total: number): string =>
  `${formatInteger(total === 0 ? 100 : (100 * part) / total)}%`

/** Returns whether `formattedNumber` has been rounded to zero. */
export const isZero = (formattedNumber: string): boolean => !/[1-9]/.test(formattedNumber)

/** Formats the absolute value of `share` as a percentage. Returns `nearZeroText` if it would round to 0%. */
export const formatShare = (share: number, nearZeroText: string): string =>
  Math.abs(share) < 0.005 ? nearZeroText : formatPercent(Math.abs(share), 1)
