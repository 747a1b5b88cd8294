// A React hook that calls one of the plugin's endpoints.
import { useEffect, useState } from 'react'
import type { Endpoint, Endpoints } from '../shared/protocol.js'
import { getErrorMessage } from '../shared/values.js'
import { sendRequest } from './app.js'
import { useApp } from './context.js'

/** The result of an endpoint call. Both fields are unset until the first response. */
export interface EndpointResult<Value> {
  value?: Value
  errorMessage?: string
}

/**
 * Calls `endpoint` whenever `payload` or `refreshCount` changes, unless `payload` is null. Returns the previous result
 * until the next one arrives.
 */
export function useEndpoint<Name extends Endpoint>(
  endpoint: Name,
  payload: Parameters<Endpoints[Name]>[0] | null,
  refreshCount = 0,
): EndpointResult<ReturnType<Endpoints[Name]>> {
  const app = useApp()
  const [result, setResult] = useState<EndpointResult<ReturnType<Endpoints[Name]>>>({})
  const requestKey = JSON.stringify([payload, refreshCount])
  useEffect(() => {
    const [requestPayload] = JSON.parse(requestKey)
    if (requestPayload === null) return
    let isCurrentRequest = true
    sendRequest(app, endpoint, requestPayload).then(
      (value) => isCurrentRequest && setResult({ value }),
      (error) => isCurrentRequest && setResult({ errorMessage: getErrorMessage(error) }),
    )
    return () => {
      isCurrentRequest = false
    }
  }, [app, endpoint, requestKey])
  return result
}
