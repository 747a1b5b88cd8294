// Reads values whose type is not known: thrown errors, parsed JSON and parsed YAML. The web client uses it too.

export const getErrorMessage = (error: unknown): string => (error instanceof Error ? error.message : String(error))

/** Returns `value` if it is an object or an array, and otherwise an empty object. */
export const toRecord = (value: unknown): Record<string, unknown> =>
  typeof value === 'object' && value !== null ? (value as Record<string, unknown>) : {}

export const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value)

/** Parses `text` as JSON. Returns `text` unchanged if it is not valid JSON. */
export function parseJsonOrText(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return text
  }
}
