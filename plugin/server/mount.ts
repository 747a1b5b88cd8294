// Registers the web app's endpoints. Their handlers load on the first request, and therefore never in a headless run.
import { serveChannel } from '../host/connection.js'
import { findRootContext } from '../host/root.js'
import type { Context } from '../host/types.js'
import { getPluginStatuses } from '../runtime/plugin-status.js'
import { CHANNELS, type Endpoint, type EndpointResponse } from '../shared/protocol.js'
import { getErrorMessage } from '../shared/values.js'
import type { FailOpenRunner } from '../shared/warnings.js'
import type { HarnessState } from './harness.js'

export function mountWebApp(ctx: Context, tryOrWarn: FailOpenRunner): void {
  // Uses the root context, since saving the settings unloads this plugin entry before the response is sent.
  const harness: HarnessState = { ctx: findRootContext(ctx) ?? ctx, pluginStatuses: getPluginStatuses(ctx) }

  async function handleCall(endpoint: string, payload: unknown): Promise<EndpointResponse> {
    try {
      const { handleRequest: respond } = await import('./endpoints.js')
      return { value: await respond(harness, endpoint as Endpoint, payload) }
    } catch (error) {
      return { fault: getErrorMessage(error) }
    }
  }

  ctx.inject(['connection'], (scope) => {
    for (const channel of CHANNELS)
      tryOrWarn('the web app shows nothing of the plugin', () => serveChannel(scope, channel, handleCall))
  })
}
