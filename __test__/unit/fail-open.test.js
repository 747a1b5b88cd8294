// `runFailOpen`, which keeps a listener's errors out of the host.
import assert from 'node:assert/strict'
import { mock, test } from 'node:test'
import { runFailOpen } from '../../dist/host/fail-open.js'

const PLUGIN_ERROR = new Error('plugin error')
const HOST_ERROR = new Error('host error')

function throwError(error) {
  throw error
}

const FAILING_HANDLERS = {
  'throws before next': () => throwError(PLUGIN_ERROR),
  'throws after next': (next) => next() && throwError(PLUGIN_ERROR),
  'rejects before next': async () => throwError(PLUGIN_ERROR),
  'rejects after next': async (next) => (await next()) && throwError(PLUGIN_ERROR),
}

for (const [failure, handler] of Object.entries(FAILING_HANDLERS)) {
  test(`a handler that ${failure} yields the host's result, calls next once and reports the error`, async () => {
    const next = mock.fn(async () => 'host result')
    const errors = []
    assert.equal(await runFailOpen(handler, next, (error) => errors.push(error)), 'host result')
    assert.equal(next.mock.callCount(), 1)
    assert.deepEqual(errors, [PLUGIN_ERROR])
  })
}

for (const [failure, implementation] of Object.entries({
  throws: () => throwError(HOST_ERROR),
  rejects: async () => throwError(HOST_ERROR),
})) {
  test(`the error of a next that ${failure} propagates, and is not reported`, async () => {
    const next = mock.fn(implementation)
    const onError = mock.fn()
    await assert.rejects(async () => runFailOpen(async (callNext) => callNext(), next, onError), HOST_ERROR)
    assert.deepEqual([next.mock.callCount(), onError.mock.callCount()], [1, 0])
  })
}
