// Extracts the text from the content blocks of a message or a result.
import type { ContentBlock, TextBlock } from './types.js'

export const isText = (block: ContentBlock): block is TextBlock => block.type === 'text'

export function joinTextBlocks(content: readonly ContentBlock[]): string {
  return content
    .filter(isText)
    .map((block) => block.text)
    .join('\n\n')
}
