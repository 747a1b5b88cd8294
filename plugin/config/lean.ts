// The schema entry's config, and the options that it yields for one agent.
import * as v from 'valibot'
import type { LeanOptions } from '../../index.js'
import { ALL_MCP_TOOLS } from '../host/tool-name.js'
import {
  createEnumSchema,
  createFlagSchema,
  createIntegerSchema,
  createSectionSchema,
  nameListSchema,
  parseConfig,
  toolPatternsSchema,
} from './schema.js'

/** Under this preset every tool is shrunk. */
export const LEAN_PRESET = {
  id: 'lean',
  name: 'Lean mode',
  description: 'The standard preset. With dsh-tool-offload installed, every tool is declared in a short form.',
}

export const configSchema = createSectionSchema({
  presets: v.nullish(nameListSchema, []),
  shape: createFlagSchema(true),
  catalog: createFlagSchema(true),
  level: v.nullish(createEnumSchema(['auto', 'contract', 'compact', 'deferred']), 'auto'),
  budgetTokens: v.nullish(createIntegerSchema(0), 3000),
  familiarTokens: v.nullish(createIntegerSchema(0), 1500),
  // No default here, since it depends on the preset.
  include: v.nullish(toolPatternsSchema),
  pin: v.nullish(toolPatternsSchema, []),
})

export type Config = v.InferOutput<typeof configSchema>

export interface AgentLeanOptions extends LeanOptions {
  familiarTokens: number
  /** Whether the tools are the bindings of Code Mode. */
  codeMode?: boolean
  /** Whether the agent can use `lean_search` and `lean_call`. */
  defer?: boolean
}

export const readConfig = (input: unknown): Config => parseConfig(configSchema, input)

/**
 * Returns the options for an agent under `preset`, or `undefined` if the plugin entry does not apply to that preset.
 * `isLean` is true for Lean mode and its duplicates.
 */
export function getAgentOptions(
  { presets, include, ...options }: Config,
  preset?: string,
  isLean = preset === LEAN_PRESET.id,
): AgentLeanOptions | undefined {
  if (presets.length === 0) return { ...options, include: isLean ? ['*'] : (include ?? [ALL_MCP_TOOLS]) }
  const isListed = presets.some(
    (listedPreset) => listedPreset === preset || (isLean && listedPreset === LEAN_PRESET.id),
  )
  return isListed ? { ...options, include: include ?? ['*'] } : undefined
}
