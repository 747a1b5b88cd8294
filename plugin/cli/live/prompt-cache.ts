// Computes the token usage that a provider with a prompt cache would report for a scripted reply.
import type { WireMessage, WireReply, WireRequest, WireUsage } from './protocols.js'

const BYTES_PER_TOKEN = 3.8

const countTokens = (texts: string[]): number =>
  texts.reduce((sum, text) => sum + Math.round(Buffer.byteLength(text) / BYTES_PER_TOKEN), 0)

const serializeMessage = ({ text = '', reasoning = '', calls = [] }: Partial<WireMessage>): string =>
  text + reasoning + calls.map(({ name, args }) => name + args).join('')

const splitRequest = ({ system, tools, messages }: WireRequest): string[] => [
  system,
  JSON.stringify(tools),
  ...messages.map(serializeMessage),
]

/** Returns the usage of `request` and `reply`. The prefix shared with `previousRequest` counts as cached. */
export function simulateUsage(
  request: WireRequest,
  reply: WireReply,
  previousRequest: WireRequest | undefined,
): WireUsage {
  const parts = splitRequest(request)
  const cachedParts = previousRequest ? splitRequest(previousRequest) : []
  const firstNewIndex = parts.findIndex((part, index) => part !== cachedParts[index])
  const cachedTokenCount = countTokens(firstNewIndex < 0 ? parts : parts.slice(0, firstNewIndex))
  return {
    input: countTokens(parts) - cachedTokenCount,
    cached: cachedTokenCount,
    output: countTokens([serializeMessage(reply)]),
  }
}
