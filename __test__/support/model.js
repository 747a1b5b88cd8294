// A scripted model on loopback that records every request. It implements both DeepSeek APIs, since harnesses differ.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { text as readText } from 'node:stream/consumers'
import { simulateUsage } from '../../dist/cli/live/prompt-cache.js'
import { findProtocol, isWorkerRequest } from '../../dist/cli/live/protocols.js'

/**
 * Returns a reply that calls the tool `name` with `args`. Other reply forms are `{ text }`, `{ calls }`, `{ status }`
 * and `{ hang: true }`. A reply may also set `reasoning`, `finish: 'length'` or `usage`.
 */
export const callTool = (name, args, text) => ({ text, calls: [{ name, args }] })

/** Returns a reply that runs `code` as a Code Mode program. */
export const runCode = (code, description = 'Run a program') => callTool('run_code', { code, description })

function parseModelRequest(protocol, raw, headers) {
  const body = JSON.parse(raw)
  const { system, tools, messages } = protocol.parseRequest(body)
  const getMessageTexts = (expectedRole) => messages.filter(({ role }) => role === expectedRole).map(({ text }) => text)
  const users = getMessageTexts('user')
  const results = getMessageTexts('tool')
  const isWorker = isWorkerRequest({ tools, messages })
  const isTitle = tools.length === 0 && system.startsWith('Create a concise title')
  return {
    role: isWorker ? 'worker' : isTitle ? 'title' : 'agent',
    session: headers['x-deepseek-harness-session-id'],
    last: results.at(-1),
    ...{ raw, body, system, tools, messages, users, results },
  }
}

let callCount = 0

const serializeToolCall = ({ name, args }) => ({
  id: `call_${++callCount}`,
  name,
  args: typeof args === 'string' ? args : JSON.stringify(args),
})

/**
 * Starts the model server. `steps` are the agent's replies in order, after which it replies "done"; `worker` answers
 * every worker request. Each is a reply or a function from the request to a reply. `steps` may also be one function
 * that returns every reply. `pages` maps a path to its HTML. `keep` maps each request to the value that is recorded.
 */
export async function startModel({
  steps = [],
  worker = { status: 400 },
  pages = {},
  keep = (request) => request,
} = {}) {
  const requests = []
  const remainingSteps = Array.isArray(steps) ? [...steps] : []
  const takeNextStep = () => (Array.isArray(steps) ? remainingSteps.shift() : steps)
  const previousRequests = new Map()
  const errors = []
  let answeredAt = Number.NaN
  const server = createServer(async (incoming, response) => {
    const protocol = findProtocol(incoming.url)
    if (!protocol) return response.writeHead(incoming.url in pages ? 200 : 404).end(pages[incoming.url])
    const raw = await readText(incoming)
    // The harness's time for the step, excluding the time spent in this server.
    const waitedMs = performance.now() - answeredAt
    const request = { ...parseModelRequest(protocol, raw, incoming.headers), waitedMs }
    const requestIndex = requests.push(request) - 1
    const script = { title: () => ({ text: 'A title' }), worker: () => worker, agent: takeNextStep }
    let reply = script[request.role]()
    try {
      reply = (typeof reply === 'function' ? await reply(request) : reply) ?? { text: 'done' }
    } catch (error) {
      errors.push(error)
      reply = { text: 'the script failed' }
    }
    if (reply.hang) return
    if (reply.status) return response.writeHead(reply.status).end('{"error":{"message":"scripted failure"}}')
    reply = { ...reply, calls: (reply.calls ?? []).map(serializeToolCall) }
    request.usage = reply.usage ?? simulateUsage(request, reply, previousRequests.get(request.session))
    const { system, tools, messages } = request
    if (request.role === 'agent') previousRequests.set(request.session, { system, tools, messages })
    requests[requestIndex] = keep(request)
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    response.end(protocol.serializeReply(reply, request.usage))
    answeredAt = performance.now()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    close() {
      server.close().closeAllConnections()
      if (errors.length > 0) throw errors[0]
    },
  }
}
