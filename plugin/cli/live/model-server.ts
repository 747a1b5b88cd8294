// Serves a scripted model on loopback, for one conversation.
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { simulateUsage } from './prompt-cache.js'
import { findProtocol, type WireRequest } from './protocols.js'

export interface ToolCall {
  name: string
  args: object
}

/** Returns the model's reply to `request`: a tool call, or the text that ends its turn. */
export type ModelScript = (request: WireRequest) => ToolCall | string

export interface ModelServer {
  url: string
  close(): void
}

export async function startModelServer(script: ModelScript): Promise<ModelServer> {
  let previousRequest: WireRequest | undefined

  async function handleRequest(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const protocol = findProtocol(incoming.url ?? '')
    if (!protocol) return void response.writeHead(404).end()
    const request = protocol.parseRequest((await json(incoming)) as never)
    const output = script(request)
    const reply =
      typeof output === 'string'
        ? { text: output, calls: [] }
        : { calls: [{ id: `call_${randomUUID()}`, name: output.name, args: JSON.stringify(output.args) }] }
    const usage = simulateUsage(request, reply, previousRequest)
    // A request without tools is a worker or auxiliary request, and does not affect the conversation's cache.
    if (request.tools.length > 0) previousRequest = request
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(protocol.serializeReply(reply, usage))
  }

  const server = createServer((incoming, response) => {
    handleRequest(incoming, response).catch((error) => response.writeHead(400).end(String(error)))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address() as AddressInfo
  return { url: `http://127.0.0.1:${port}`, close: () => server.close().closeAllConnections() }
}
