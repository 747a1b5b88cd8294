// Prevents the errors of a listener or a wrapper from propagating to the host.

/**
 * Calls `handler`, which may call `next` to run the host's own code. If `handler` throws or rejects, passes the error to
 * `onError` and returns the result of `next` unchanged. An error of `next` itself propagates and is not reported.
 */
export function runFailOpen<Result>(
  handler: (next: () => Result) => Result,
  next: () => Result,
  onError: (error: unknown) => void,
): Result {
  // The host throws if `next` is called twice, so its outcome is recorded and replayed.
  let replayNext: (() => Result) | undefined

  function callNext(): Result {
    try {
      const result = next()
      replayNext = () => result
      return result
    } catch (hostError) {
      replayNext = () => {
        throw hostError
      }
      throw hostError
    }
  }

  function recover(error: unknown): Result {
    const result = (replayNext ?? next)()
    const reportError = <Value>(value: Value): Value => {
      onError(error)
      return value
    }
    return result instanceof Promise ? (result.then(reportError) as Result) : reportError(result)
  }

  try {
    const result = handler(callNext)
    return result instanceof Promise ? (result.catch(recover) as Result) : result
  } catch (error) {
    return recover(error)
  }
}
