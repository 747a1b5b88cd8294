// Parses Code Mode's `tools:sdk` section, in which the host declares every tool as a TypeScript binding. A program can
// call a binding whether or not the section lists it, so removing its text is enough to defer it.
import type { Tool } from '../../index.js'
import { findTool } from './tool-registry.js'
import type { Agent, Tools } from './types.js'

export const SDK_SECTION = 'tools:sdk'

/** The two interfaces of the older format: one has each tool's description and arguments, and the other its result. */
const INTERFACES_PATTERN = /^interface ToolArgsMap \{\n(.*?\n)\}\n\ninterface ToolOutputMap \{\n(.*?\n)\}\n/dms

/** A member of either interface: a comment, a key, and a type whose further lines are indented or close a brace. */
const MEMBER_PATTERN =
  /(?: {2}\/\*\* ([^\n]*) \*\/\n)? {2}("(?:[^"\\]|\\.)*"|[\w$]+): ([^\n]*(?:\n {2}[ }][^\n]*)*);\n/gy

/** One tool in the newer format: a heading line, an optional one-line description, and a fence with the signature. */
const TOOL_BLOCK =
  /\n\n[^\n]+\n(?:\n([^\n]+)\n)?```ts\ntools(?:\.([\w$]+)|\[("(?:[^"\\]|\\.)*")\]): \(args: (.*?)\n```(?=\n|$)/gs
const SIGNATURE_START = /^```ts\ntools[.[]/gm
const SIGNATURE_TYPES = /^(.*)\) => Promise<(.*)>$/s

/** A tool as the section declares it. It has no `parameters`, so the core either defers it or leaves it unchanged. */
export interface SdkBinding extends Tool {
  takes: string
  returns: string
}

export interface SdkSection {
  text: string
  bindings: SdkBinding[]
  /** Returns `text` without the bindings that are not among `tools`. */
  render(tools: readonly { name: string }[]): string
}

/** A part of the section's text that belongs to the binding `name`. */
interface BindingSegment {
  name: string
  offset: number
  length: number
}

interface ParsedSection {
  bindings: SdkBinding[]
  /** In order of `offset`. */
  segments: BindingSegment[]
}

let lastParsed: { text: string; sdk: SdkSection | undefined } | undefined

/** Parses `text`, or returns `undefined` for an unknown format. Caches the last result, since steps share one text. */
export function parseSdk(text: string): SdkSection | undefined {
  if (text !== lastParsed?.text) {
    const section = parseInterfaces(text) ?? parseToolBlocks(text)
    const render = (tools: readonly { name: string }[]): string => removeSegments(text, section?.segments ?? [], tools)
    lastParsed = { text, sdk: section && { text, bindings: section.bindings, render } }
  }
  return lastParsed.sdk
}

function removeSegments(text: string, segments: BindingSegment[], retainedTools: readonly { name: string }[]): string {
  const retainedNames = new Set(retainedTools.map(({ name }) => name))
  let output = ''
  let copiedOffset = 0
  for (const { name, offset, length } of segments) {
    if (retainedNames.has(name)) continue
    output += text.slice(copiedOffset, offset)
    copiedOffset = offset + length
  }
  return output + text.slice(copiedOffset)
}

function parseToolBlocks(text: string): ParsedSection | undefined {
  const section: ParsedSection = { bindings: [], segments: [] }
  for (const match of text.matchAll(TOOL_BLOCK)) {
    const [block, description = '', identifier, quotedName = '', signature = ''] = match
    const [, takes, returns] = SIGNATURE_TYPES.exec(signature) ?? []
    if (takes === undefined) return undefined
    const name: string = identifier ?? JSON.parse(quotedName)
    section.bindings.push({ name, description, takes, returns } as SdkBinding)
    section.segments.push({ name, offset: match.index, length: block.length })
  }
  return section.bindings.length === text.match(SIGNATURE_START)?.length ? section : undefined
}

function parseInterfaces(text: string): ParsedSection | undefined {
  const [, argumentRange, resultRange] = INTERFACES_PATTERN.exec(text)?.indices ?? []
  const argumentMembers = argumentRange && parseMembers(text, argumentRange)
  const resultMembers = resultRange && parseMembers(text, resultRange)
  if (!argumentMembers || !resultMembers) return undefined
  const resultTypes = new Map(resultMembers.map(({ name, type }) => [name, type]))
  const bindings = argumentMembers.map(
    ({ name, comment, type }) =>
      ({ name, description: comment, takes: type, returns: resultTypes.get(name) }) as SdkBinding,
  )
  return { bindings, segments: [...argumentMembers, ...resultMembers] }
}

interface InterfaceMember extends BindingSegment {
  comment: string
  type: string
}

/** Parses the interface body between `start` and `end`. Returns `undefined` if it has anything but members. */
function parseMembers(text: string, [start, end]: [number, number]): InterfaceMember[] | undefined {
  const members: InterfaceMember[] = []
  let offset = start
  for (const [member, comment = '', key = '', type = ''] of text.slice(start, end).matchAll(MEMBER_PATTERN)) {
    const name: string = key.startsWith('"') ? JSON.parse(key) : key
    members.push({ name, offset, length: member.length, comment, type })
    offset += member.length
  }
  return offset === end ? members : undefined
}

/**
 * Returns the lookup result for `binding`: its JSON schema, since the host renders many argument types as `unknown`,
 * and its result type. If the host does not expose the schema, the binding's argument type is used instead.
 */
export function getBindingDefinition(tools: Tools, agent: Agent, binding: SdkBinding): Tool {
  const { name, description, parameters } = findTool(tools, binding.name, agent) ?? binding
  const joinLines = (type: string): string => type.replace(/\n */g, ' ')
  const definition = { name, description, parameters, returns: joinLines(binding.returns) }
  return parameters ? definition : Object.assign(definition, { takes: joinLines(binding.takes) })
}
