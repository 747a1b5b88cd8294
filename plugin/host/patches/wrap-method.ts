// Wraps a method of a host service, for the patches in this directory.
import { runFailOpen } from '../fail-open.js'
import type { Dispose } from '../types.js'

/** Returns the service behind the proxy that Cordis creates for each lookup. */
export const unwrapService = <Service extends object>(service: Service): Service =>
  (Reflect.get(service, Symbol.for('cordis.original')) as Service | undefined) ?? service

/**
 * Routes each call of `service[name]` through `wrapper` until the returned function is called. An error of the original
 * method propagates. If `wrapper` itself fails, `onError` gets the error, and the caller gets the result of a new call of
 * the original method, which must therefore have no side effects.
 */
export function wrapMethod<Args extends unknown[], Result>(
  service: object,
  name: string,
  wrapper: (callOriginal: (...args: Args) => Result, ...args: Args) => Result,
  onError: (error: unknown) => void,
): Dispose {
  const target = unwrapService(service) as Record<string, (...args: Args) => Result>
  const original = target[name] as (...args: Args) => Result
  const wasOwnProperty = Object.hasOwn(target, name)
  let isActive = true
  function wrappedMethod(this: unknown, ...args: Args): Result {
    if (!isActive) return original.apply(this, args)
    let hostFailure: { error: unknown } | undefined
    const recordFailure = (error: unknown): never => {
      hostFailure = { error }
      throw error
    }
    const callOriginal = (...forwardedArgs: Args): Result => {
      try {
        const result = original.apply(this, forwardedArgs)
        return result instanceof Promise ? (result.catch(recordFailure) as Result) : result
      } catch (error) {
        return recordFailure(error)
      }
    }
    const recover = (): Result => (hostFailure ? recordFailure(hostFailure.error) : original.apply(this, args))
    return runFailOpen(() => wrapper(callOriginal, ...args), recover, onError)
  }
  target[name] = wrappedMethod
  return () => {
    isActive = false
    // If another plugin has wrapped this wrapper, it must stay in place and only forward calls.
    if (target[name] !== wrappedMethod) return
    if (wasOwnProperty) target[name] = original
    else Reflect.deleteProperty(target, name)
  }
}
