// Parses requests and serializes streamed replies in the two wire formats that the harness uses with DeepSeek.

export interface WireCall {
  id: string
  name: string
  /** The arguments as JSON. */
  args: string
}

export interface WireMessage {
  /** `user`, `assistant`, `tool` or `system`. */
  role: string
  text: string
  reasoning?: string
  calls?: WireCall[]
}

export interface WireRequest {
  system: string
  tools: { name: string }[]
  messages: WireMessage[]
}

/** Token counts. `input` excludes the tokens that were read from the cache (`cached`) or written to it (`written`). */
export interface WireUsage {
  input: number
  cached?: number
  written?: number
  output: number
}

export interface WireReply {
  text?: string
  reasoning?: string
  calls: WireCall[]
  finish?: 'length'
}

export interface WireProtocol {
  pathSuffix: string
  parseRequest(body: never): WireRequest
  /** Returns the body of a `text/event-stream` response. */
  serializeReply(reply: WireReply, usage: WireUsage): string
}

interface WireContentBlock {
  type: string
  text?: string
  thinking?: string
  id?: string
  name?: string
  input?: unknown
  content?: WireContent
}

type WireContent = string | WireContentBlock[] | null | undefined

const joinText = (content: WireContent): string =>
  Array.isArray(content) ? content.map(({ text = '' }) => text).join('') : (content ?? '')

interface ChatMessage {
  role: string
  content: WireContent
  reasoning_content?: string
  tool_calls?: { id: string; function: { name: string; arguments: string } }[]
}

function parseChatMessage({ role, content, reasoning_content = '', tool_calls = [] }: ChatMessage): WireMessage {
  const text = joinText(content)
  if (role !== 'assistant') return { role, text }
  const calls = tool_calls.map(({ id, function: { name, arguments: args } }) => ({ id, name, args }))
  return { role, text, reasoning: reasoning_content, calls }
}

/** OpenAI's chat completions, used up to harness 0.1.5. */
const CHAT_PROTOCOL: WireProtocol = {
  pathSuffix: '/chat/completions',

  parseRequest({ messages, tools = [] }: { messages: ChatMessage[]; tools?: { function: { name: string } }[] }) {
    const hasSystem = messages[0]?.role === 'system'
    return {
      system: hasSystem ? joinText(messages[0]?.content) : '',
      tools: tools.map((tool) => tool.function),
      messages: messages.slice(Number(hasSystem)).map(parseChatMessage),
    }
  },

  serializeReply({ text, reasoning, calls, finish }, { input, cached = 0, output }) {
    const buildChunk = (delta: object): object => ({ choices: [{ index: 0, delta }] })
    const chunks = [
      reasoning && buildChunk({ role: 'assistant', reasoning_content: reasoning }),
      text && buildChunk({ role: 'assistant', content: text }),
      ...calls.map(({ id, name, args }, index) =>
        buildChunk({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: args } }] }),
      ),
      {
        choices: [{ index: 0, delta: {}, finish_reason: finish ?? (calls.length > 0 ? 'tool_calls' : 'stop') }],
        usage: { prompt_tokens: input + cached, prompt_cache_hit_tokens: cached, completion_tokens: output },
      },
    ]
    const payloads = [...chunks.filter(Boolean).map((chunk) => JSON.stringify(chunk)), '[DONE]']
    return payloads.map((payload) => `data: ${payload}\n\n`).join('')
  },
}

interface MessagesBody {
  system?: WireContent
  messages: { role: string; content: string | WireContentBlock[] }[]
  tools?: { name: string; input_schema: object }[]
}

function parseBlockMessage({ role, content }: MessagesBody['messages'][number]): WireMessage[] {
  const blocks = typeof content === 'string' ? [{ type: 'text', text: content } as WireContentBlock] : content
  if (role !== 'assistant') {
    // Adjacent user messages and tool results arrive as the blocks of one message.
    return blocks.map((block) =>
      block.type === 'tool_result' ? { role: 'tool', text: joinText(block.content) } : { role, text: block.text ?? '' },
    )
  }
  const reasoning = blocks.map(({ thinking = '' }) => thinking).join('')
  const toolUses = blocks.filter(({ type }) => type === 'tool_use')
  const calls = toolUses.map(({ id = '', name = '', input }) => ({ id, name, args: JSON.stringify(input) }))
  return [{ role, text: joinText(blocks), reasoning, calls }]
}

/** Anthropic's messages, used by later harnesses. */
const MESSAGES_PROTOCOL: WireProtocol = {
  pathSuffix: '/messages',

  parseRequest: ({ system, messages, tools = [] }: MessagesBody) => ({
    system: joinText(system),
    tools: tools.map(({ input_schema: parameters, ...tool }) => ({ ...tool, parameters })),
    messages: messages.flatMap(parseBlockMessage),
  }),

  serializeReply({ text, reasoning, calls, finish }, { input, cached = 0, written = 0, output }) {
    const blocks: { start: object; delta: object }[] = []
    if (reasoning) {
      blocks.push({ start: { type: 'thinking', thinking: '' }, delta: { type: 'thinking_delta', thinking: reasoning } })
    }
    if (text) blocks.push({ start: { type: 'text', text: '' }, delta: { type: 'text_delta', text } })
    for (const { id, name, args } of calls) {
      const start = { type: 'tool_use', id, name, input: {} }
      blocks.push({ start, delta: { type: 'input_json_delta', partial_json: args } })
    }
    const usage = {
      input_tokens: input,
      cache_read_input_tokens: cached,
      cache_creation_input_tokens: written,
      output_tokens: output,
    }
    const stopReason = finish === 'length' ? 'max_tokens' : calls.length > 0 ? 'tool_use' : 'end_turn'
    const events = [
      { type: 'message_start', message: { id: 'reply', type: 'message', role: 'assistant', content: [], usage } },
      ...blocks.flatMap(({ start, delta }, index) => [
        { type: 'content_block_start', index, content_block: start },
        { type: 'content_block_delta', index, delta },
        { type: 'content_block_stop', index },
      ]),
      { type: 'message_delta', delta: { stop_reason: stopReason }, usage },
      { type: 'message_stop' },
    ]
    return events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('')
  },
}

/** Returns the protocol of the endpoint at `url`, a request's path and query. */
export const findProtocol = (url: string): WireProtocol | undefined =>
  [CHAT_PROTOCOL, MESSAGES_PROTOCOL].find(({ pathSuffix }) => url.split('?')[0]?.endsWith(pathSuffix))

/** Returns whether `request` is one of the plugin's worker requests. */
export const isWorkerRequest = ({ tools, messages }: WireRequest): boolean =>
  tools.length === 0 && messages.some(({ role, text }) => role === 'user' && text.includes('<TOOL_RESULT>'))
