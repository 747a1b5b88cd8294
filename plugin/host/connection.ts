// Serves the web app's endpoints through the harness's own connection, so that its access control applies.
import type { Context } from './types.js'

export type RpcHandler = (endpoint: string, payload: unknown) => Promise<unknown>

export interface RpcChannel {
  name: string
  endpoints: readonly string[]
  /** Whether the channel reads or changes settings. 0.1 allows that only from a browser on the same machine. */
  isPrivileged: boolean
}

interface ConnectionService {
  /** Absent on 0.1. Its routes are accessible only to the logged-in owner. */
  fetch?: { register(route: object): unknown }
  rpc: { handle(channel: string, handler: RpcHandler, options: { authority: string }): unknown }
}

/**
 * Routes the channel's `endpoints` to `handler`. `ctx` must have the `connection` service. The page calls both fetch
 * routes and RPC channels through `connection.rpc.call`.
 */
export function serveChannel(ctx: Context, { name, endpoints, isPrivileged }: RpcChannel, handler: RpcHandler): void {
  const { fetch, rpc } = ctx.get<ConnectionService>('connection') as ConnectionService
  const handleCall: RpcHandler = async (endpoint, payload) => ({ ok: true, value: await handler(endpoint, payload) })
  if (!fetch) {
    // The harness forwards every path under a channel, so the handler must reject the endpoints of other channels.
    const handleChannelCall: RpcHandler = (endpoint, payload) =>
      endpoints.includes(endpoint)
        ? handleCall(endpoint, payload)
        : Promise.reject(new Error(`channel ${name} has no endpoint ${endpoint}`))
    rpc.handle(`/${name}`, handleChannelCall, { authority: isPrivileged ? 'loopback' : 'trusted-host' })
    return
  }
  for (const endpoint of endpoints) {
    fetch.register({
      path: `/api/${name}/${endpoint}`,
      methods: ['POST'],
      requestBody: 'buffered',
      async fetch(request: Request) {
        const call = (await request.json().catch(() => null)) as { rpcId?: unknown; payload?: unknown } | null
        if (!call)
          return new Response(`the request body for ${name}/${endpoint} must be a JSON object`, { status: 400 })
        return Response.json({
          type: 'server-response',
          rpcId: call.rpcId,
          result: await handleCall(endpoint, call.payload),
        })
      },
    })
  }
}
