// The input and output formats of the harness's tools that the result path depends on.
import { toRecord } from '../shared/values.js'
import { isText, joinTextBlocks } from './content.js'
import type { ContentBlock, PostDecision, Session, ToolResult } from './types.js'

const GREP_LINE_BYTES = 2000
const GREP_UNSAVED_FOOTER = '(The complete result could not be saved'

export interface ToolCallInput {
  tool: string
  arguments: unknown
}

/** Returns whether a result is text only. The oldest hosts restore an MCP image only if `content` is unmodified. */
export function isAllText(content: readonly ContentBlock[], value: unknown): boolean {
  const blocks = toRecord(value).content
  const hasImage = Array.isArray(blocks) && blocks.some((block) => toRecord(block).type === 'image')
  return content.length > 0 && content.every(isText) && !hasImage
}

interface GrepMatch {
  path: string
  lineNumber: number
  line: string
}

/**
 * Returns the `visible` text that the model would receive for `result`, and the `overflow`: the matches or paths past a
 * search's limit. The tool saves the overflow only if its content is not replaced, so it becomes part of the original.
 */
export function extractOriginalText(
  tool: string,
  result: ToolResult,
  decision: PostDecision,
): { visible: string; overflow: string } {
  const visible = joinTextBlocks(decision.content ?? result.content)
  const unchanged = { visible, overflow: '' }
  const { matches, paths } = toRecord(result.value)
  if (!(tool === 'grep' && Array.isArray(matches)) && !(tool === 'glob' && Array.isArray(paths))) return unchanged
  const stripFooter = (text: string): string => text.replace(/\n\n\([^\n]*\)$/, '')
  const listedText = stripFooter(visible)
  // Another plugin has changed the lines, possibly to redact them, and using `result.value` would undo that.
  if (listedText !== stripFooter(joinTextBlocks(result.content))) return unchanged
  const unlisted = Array.isArray(matches)
    ? formatUnlistedMatches(listedText, matches)
    : formatUnlistedPaths(listedText, paths as string[])
  if (unlisted === '') return unchanged
  // That footer would be false, since the overflow is now saved.
  return {
    visible: visible.startsWith(`\n\n${GREP_UNSAVED_FOOTER}`, listedText.length) ? listedText : visible,
    overflow: `\n${unlisted}`,
  }
}

function formatUnlistedMatches(listedText: string, matches: GrepMatch[]): string {
  const listedCount = Number(/^Found (\d+)/.exec(listedText)?.[1] ?? matches.length)
  const unlisted = matches.filter(
    ({ line }, index) => index >= listedCount || Buffer.byteLength(line) > GREP_LINE_BYTES,
  )
  const formatMatch = ({ path, lineNumber, line }: GrepMatch, index: number): string =>
    `${path === unlisted[index - 1]?.path ? '' : `\n${path}\n`}Line ${lineNumber}: ${line}`
  return unlisted.map(formatMatch).join('\n')
}

function formatUnlistedPaths(listedText: string, paths: string[]): string {
  const listedPaths = new Set(listedText.split('\n'))
  return paths.filter((path) => !listedPaths.has(path)).join('\n')
}

/**
 * Returns whether the last request of `session` made `tool` callable. Another plugin or a preset may exclude a
 * registered tool from the request. In Code Mode a program can call it.
 */
export function isToolDeclared(session: Session, tool: string): boolean {
  const tools = session.requestHeader?.()?.tools
  return !Array.isArray(tools) || tools.some(({ name }) => name === tool || name === 'run_code')
}
