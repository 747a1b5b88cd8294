// Detects changes of a JSON value. `===` cannot, since the harness copies every schema for every step.

const ARRAY = Symbol()
const OBJECT = Symbol()
const END = Symbol()

/** A value flattened to a list of tokens, which is faster to compare against than a second tree. Key order matters. */
export class JsonSnapshot {
  readonly #tokens: unknown[] = []

  constructor(value: unknown) {
    appendTokens(value, this.#tokens)
  }

  matches(value: object): boolean {
    return matchObject(value, this.#tokens, 0) === this.#tokens.length
  }
}

function appendTokens(value: unknown, tokens: unknown[]): void {
  if (typeof value !== 'object' || value === null) {
    tokens.push(value)
    return
  }
  if (Array.isArray(value)) {
    tokens.push(ARRAY)
    for (const item of value) appendTokens(item, tokens)
  } else {
    tokens.push(OBJECT)
    for (const key in value) {
      tokens.push(key)
      appendTokens(value[key as keyof object], tokens)
    }
  }
  tokens.push(END)
}

/** Matches `value` against `tokens` from `index`. Returns the index after the match, or -1 on a mismatch. */
function matchObject(value: object, tokens: unknown[], index: number): number {
  if (Array.isArray(value)) {
    if (tokens[index++] !== ARRAY) return -1
    for (const item of value) {
      index = matchMember(item, tokens, index)
      if (index < 0) return -1
    }
  } else {
    if (tokens[index++] !== OBJECT) return -1
    for (const key in value) {
      if (tokens[index++] !== key) return -1
      index = matchMember(value[key as keyof object], tokens, index)
      if (index < 0) return -1
    }
  }
  return tokens[index] === END ? index + 1 : -1
}

function matchMember(value: unknown, tokens: unknown[], index: number): number {
  if (typeof value === 'object' && value !== null) return matchObject(value, tokens, index)
  return tokens[index] === value ? index + 1 : -1
}
