// Reads the contents of a session's latest request from its log.
import type { Tool } from '../../index.js'
import { isText, joinTextBlocks } from './content.js'
import { parseSdk, SDK_SECTION } from './sdk.js'
import type { Message, Session } from './types.js'

export interface LoggedRequest {
  /** The declared tools or, in Code Mode, the bindings. */
  tools: readonly Tool[]
  /** Whether `tools` are bindings. False also for a Code Mode prompt that cannot be parsed. */
  hasBindings: boolean
  /** The effective system prompt, with all of its updates applied. */
  prompt: string
}

/** Returns the latest request of `session`, or `undefined` if it has made none with tools. */
export function getLoggedRequest(session: Session): LoggedRequest | undefined {
  const header = session.requestHeader?.() as { tools?: Tool[]; system?: string } | undefined
  if (!header?.tools) return undefined
  const sectionTexts = header.system === undefined ? mergeSystemMessages(session.deriveMessages()) : undefined
  const prompt = header.system ?? [...(sectionTexts?.values() ?? [])].join('\n\n')
  const bindings = parseSdk(sectionTexts?.get(SDK_SECTION) ?? prompt)?.bindings
  return { tools: bindings ?? header.tools, hasBindings: bindings !== undefined, prompt }
}

/** Returns the effective text of each prompt section, by name. A message without sections is one unnamed section. */
function mergeSystemMessages(messages: readonly Message[]): Map<string, string> {
  const sectionTexts = new Map<string, string>()
  for (const { content, source } of messages.filter(({ role }) => role === 'system')) {
    const fullPrompt = source?.sections ? '' : joinTextBlocks(content)
    if (source?.reset || fullPrompt !== '') sectionTexts.clear()
    if (fullPrompt !== '') sectionTexts.set('', fullPrompt)
    for (const { name, contentIndex = -1 } of source?.sections ?? []) {
      const block = content[contentIndex]
      sectionTexts.set(name, block && isText(block) ? block.text : '')
    }
  }
  return sectionTexts
}
