// Schema builders for the config of both plugin entries. Each schema's message states its constraint, and `parseConfig`
// prefixes it with the key and the value. An empty YAML value is null, and selects the default.
import { inspect } from 'node:util'
import * as v from 'valibot'
import { native } from '../../index.js'

export class ConfigError extends Error {
  readonly code = 'OFFLOAD_INVALID_ARGUMENT'

  constructor(key: string, value: unknown, constraint: string) {
    super(`${key} is ${inspect(value, { breakLength: Infinity, maxStringLength: 80 })}, but ${constraint}`)
  }
}

export const createFlagSchema = (defaultValue: boolean) =>
  v.nullish(v.boolean('it must be true or false'), defaultValue)

export const nonBlankSchema = v.message(v.pipe(v.string(), v.regex(/\S/)), 'it must be text that is not blank')

export const nameListSchema = v.array(nonBlankSchema, 'it must be a list of names')

export const toolPatternsSchema = v.array(
  v.pipe(
    nonBlankSchema,
    v.check((pattern) => native().isToolPattern(pattern), 'it must be a tool name or a glob, such as mcp__github__*'),
  ),
  'it must be a list of names',
)

export const createIntegerSchema = (min: number, max = 2 ** 31 - 1) =>
  v.message(
    v.pipe(v.number(), v.integer(), v.minValue(min), v.maxValue(max)),
    `it must be a whole number from ${min} to ${max}`,
  )

export const createNumberSchema = (min: number, max: number) =>
  v.message(v.pipe(v.number(), v.minValue(min), v.maxValue(max)), `it must be a number from ${min} to ${max}`)

export const createEnumSchema = <const Options extends readonly string[]>(options: Options) =>
  v.picklist(options, `it must be one of ${options.join(', ')}`)

/** Returns the schema of a mapping that allows only the keys of `entries`. */
export const createMappingSchema = <const Entries extends v.ObjectEntries>(entries: Entries) =>
  v.strictObject(entries, ({ expected }) => {
    const keys = Object.keys(entries).join(', ')
    return expected === 'never' ? `there is no such key; the keys there are ${keys}` : `it must be a mapping of ${keys}`
  })

/** Returns the schema of an optional mapping. Every key of `entries` must have a default. */
export const createSectionSchema = <const Entries extends v.ObjectEntries>(entries: Entries) =>
  v.nullish(createMappingSchema(entries), {} as never)

/** Parses `input` with `schema` and applies the defaults. Throws a `ConfigError` for the first invalid value. */
export function parseConfig<Schema extends v.GenericSchema>(schema: Schema, input: unknown): v.InferOutput<Schema> {
  const { issues, output } = v.safeParse(schema, input, { abortEarly: true })
  if (!issues) return output as v.InferOutput<Schema>
  const [issue] = issues
  throw new ConfigError(v.getDotPath(issue) ?? 'config', issue.path?.at(-1)?.value ?? issue.input, issue.message)
}
