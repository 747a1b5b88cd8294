// Parsers for option values. Commander prefixes each error message with the option and the value.
import { InvalidArgumentError } from 'commander'

const DECIMAL_PATTERN = /^(\d+\.?\d*|\.\d+)$/
const HOURS_PER_UNIT: Record<string, number> = { h: 1, d: 24, w: 168 }
const HOUR_MS = 3_600_000

/** Parses `text` as a decimal number, or returns NaN. Stricter than `Number`, which converts a blank string to 0. */
const parseDecimal = (text: string): number => (DECIMAL_PATTERN.test(text) ? Number(text) : Number.NaN)

function validateNumber(value: number, isValid: boolean, expectedFormat: string): number {
  if (!isValid || !Number.isFinite(value)) throw new InvalidArgumentError(`It must be ${expectedFormat}.`)
  return value
}

const parseDurationMs = (text: string): number =>
  parseDecimal(text.slice(0, -1)) * (HOURS_PER_UNIT[text.slice(-1)] ?? Number.NaN) * HOUR_MS

export function parseText(text: string): string {
  if (text.trim() === '') throw new InvalidArgumentError('It must not be blank.')
  return text
}

export const parseNumber = (text: string): number =>
  validateNumber(parseDecimal(text), true, 'a number such as 3 or 0.28')

export function parseShare(text: string): number {
  const share = text.endsWith('%') ? parseDecimal(text.slice(0, -1)) / 100 : parseDecimal(text)
  return validateNumber(share, share > 0 && share <= 1, 'a share above 0 and at most 1, such as 0.25 or 25%')
}

/** Parses `text` as an age in milliseconds. The unit `m` is unsupported, since it could mean minutes or months. */
export const parseAge = (text: string): number =>
  validateNumber(parseDurationMs(text), true, 'an age such as 12h, 30d or 2w')

/** Parses `text`, an age or a date, as a Unix timestamp in milliseconds. A date starts at local midnight. */
export function parseTimestamp(text: string): number {
  const expectedFormat = 'an age such as 12h, 7d or 2w, or a day such as 2026-11-30'
  const [, dayOfMonth] = /^\d{4}-\d\d-(\d\d)$/.exec(text) ?? []
  if (!dayOfMonth) return validateNumber(Math.max(0, Date.now() - parseDurationMs(text)), true, expectedFormat)
  const midnight = new Date(`${text}T00:00`)
  // `Date` rolls 30 February over into March.
  return validateNumber(midnight.getTime(), midnight.getDate() === Number(dayOfMonth), expectedFormat)
}
