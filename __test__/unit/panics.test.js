// A panic in any export becomes an error. A panic that reached Node would terminate the harness.
import assert from 'node:assert/strict'
import { globSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { resolveConfig } from '../../dist/config/offload.js'
import { native } from '../../index.js'
import { createDebugPackage } from '../support/debug-build.js'
import { ROOT, Sandbox } from '../support/harness.js'

/** Matches a `#[napi]` attribute, any further attributes or comments, and the name of the function that follows. */
const NAPI_FUNCTION_PATTERN =
  /#\[napi(?<options>\([^#]*?\))?\]\s*(?:(?:#\[|\/\/).*\s*)*(?:pub )?(?:async )?fn (?<name>\w+)/g

const { root } = new Sandbox()
const debugCore = (await import(pathToFileURL(join(createDebugPackage(root), 'index.js')))).native()

/** Returns the number of functions, constructors and methods that `core` exports. */
function countExportedFunctions(core) {
  const classes = Object.keys(core).filter((name) => /^[A-Z]/.test(name))
  const members = classes.flatMap((name) => Object.getOwnPropertyNames(core[name].prototype))
  return Object.keys(core).length - classes.length + members.length
}

/** Calls `decideResult` of `core` for a large result, with `OFFLOAD_TEST_PANIC` set to `injectionPoint`. */
async function decideWithPanic(core, injectionPoint) {
  const decider = new core.OffloadDecider(
    JSON.stringify(resolveConfig({ strategy: 'extract' })),
    new core.OriginalStoreHandle(root),
  )
  const original = Buffer.from('line\n'.repeat(9000))
  process.env.OFFLOAD_TEST_PANIC = injectionPoint
  try {
    return await decider.decideResult(new core.Conversation(), {
      call: '{"tool":"read"}',
      original,
      visibleBytes: original.length,
      isError: false,
      isText: true,
      canRecall: true,
      isSwitchedOff: false,
    })
  } finally {
    delete process.env.OFFLOAD_TEST_PANIC
  }
}

test('every #[napi] function sets catch_unwind', () => {
  const sources = globSync('src/**/*.rs', { cwd: ROOT }).map((path) => readFileSync(join(ROOT, path), 'utf8'))
  const functions = sources.flatMap((source) => [...source.matchAll(NAPI_FUNCTION_PATTERN)].map(({ groups }) => groups))
  assert.deepEqual(
    functions.filter(({ options = '' }) => !/\bcatch_unwind\b/.test(options)).map(({ name }) => name),
    [],
  )
  // Check that the pattern misses no export. `PendingDecision` has no constructor, and `silence_panics` no export.
  assert.equal(functions.length, countExportedFunctions(debugCore))
})

test('a panic in a synchronous export throws an error', async () => {
  await assert.rejects(decideWithPanic(debugCore, 'export'), /a simulated panic/)
})

test('a panic in a background task rejects its promise', async () => {
  await assert.rejects(
    decideWithPanic(debugCore, 'background'),
    /background task started at .*results\.rs:\d+:\d+ panicked/,
  )
})

test('the release build has the same exports as the debug build', () => {
  assert.deepEqual(Object.keys(native()).sort(), Object.keys(debugCore).sort())
})

test('the release build ignores OFFLOAD_TEST_PANIC', async () => {
  for (const injectionPoint of ['export', 'background'])
    await assert.doesNotReject(decideWithPanic(native(), injectionPoint))
})
