// The turn that `doctor --live` scripts: one pass through every feature, with a check of each effect.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { ModelScript, ToolCall } from './model-server.js'
import { PROBE_RESULT, PROBE_TOOL } from './probe-tools.js'
import { isWorkerRequest, type WireRequest } from './protocols.js'

export const FEATURES = ['excerpts', 'repeats', 'workers', 'folds', 'recall', 'write guard', 'deferred tools'] as const

export type FeatureName = (typeof FEATURES)[number]

export const TASK = 'Why does computeRefund round down?'

const LARGE_FILE = 'large.js'
const WORKER_FILE = 'worker.js'
const SMALL_FILE_COUNT = 10
const RELEVANT_LINE = '  return Math.floor(order.total * order.share)'
/** The minimum size of a result that is routed to a worker. Only `WORKER_FILE` is this large. */
const WORKER_MIN_BYTES = 38_000

/** The configs of the two plugin entries. The thresholds are low, so that one short turn triggers every feature. */
export const RESULT_CONFIG = {
  routing: { rules: [{ match: { minBytes: WORKER_MIN_BYTES }, strategy: 'worker' }] },
  fold: { minContextTokens: 1000, keepSteps: 2, keepTokens: 100 },
  prices: { input: 1, cachedInput: 0.5, output: 4 },
}
export const SCHEMA_CONFIG = { level: 'deferred' }

/** Returns JavaScript with `functionCount` functions, whose lines no other `prefix` produces. */
function generateSource(prefix: string, functionCount: number): string {
  const generateFunction = (index: number): string => {
    const body = [1, 2, 3, 4].map(
      (fieldNumber) => `  state.${prefix}${fieldNumber} = combine(state.${prefix}${fieldNumber}, ${index})\n`,
    )
    return `export function ${prefix}Step${index}(state) {\n${body.join('')}}\n`
  }
  return Array.from({ length: functionCount }, (_, index) => generateFunction(index)).join('')
}

const getSmallFileName = (index: number): string => `small${index}.js`

function generateFiles(): Map<string, string> {
  const relevantFunction = `export function computeRefund(order) {\n${RELEVANT_LINE}\n}\n`
  const files = new Map([
    [LARGE_FILE, generateSource('head', 60) + relevantFunction + generateSource('tail', 60)],
    [WORKER_FILE, generateSource('work', 180)],
  ])
  for (let index = 0; index < SMALL_FILE_COUNT; index++)
    files.set(getSmallFileName(index), generateSource(`s${index}x`, 25))
  return files
}

const findExcerptId = (result: string): string | undefined => /\[excerpt id=(\w+)/.exec(result)?.[1]

/** Yields tool calls, and receives the result of each. */
type ScenarioSteps = Generator<ToolCall, void, string>

export class Scenario {
  /** Maps each checked feature to `null` if it passed, or else to the observed failure. */
  readonly failures = new Map<FeatureName, string | null>()
  isCodeMode = false
  isComplete = false
  readonly #directory: string
  readonly #files = generateFiles()
  readonly #steps = this.#runSteps()
  #request: WireRequest = { system: '', tools: [], messages: [] }
  #workerRequestCount = 0

  /** Writes the scenario's files into `projectDirectory`. */
  constructor(projectDirectory: string) {
    this.#directory = projectDirectory
    for (const [name, content] of this.#files) writeFileSync(join(projectDirectory, name), content)
  }

  readonly script: ModelScript = (request) => {
    if (isWorkerRequest(request)) {
      this.#workerRequestCount++
      return 'KEEP: 7-12'
    }
    if (request.tools.length === 0) return 'A self-check.'
    this.#request = request
    this.isCodeMode = request.tools.length === 1 && request.tools[0]?.name === 'run_code'
    const step = this.#steps.next(request.messages.findLast(({ role }) => role === 'tool')?.text ?? '')
    if (step.done) {
      this.isComplete = true
      return 'Done.'
    }
    return this.isCodeMode ? wrapInProgram(step.value) : step.value
  }

  /** Records one check of `feature`. The first failure is kept. */
  #recordCheck(feature: FeatureName, hasPassed: boolean, failure: string): void {
    this.failures.set(feature, this.failures.get(feature) ?? (hasPassed ? null : failure))
  }

  *#runSteps(): ScenarioSteps {
    yield* this.#checkDeferredTools()
    yield* this.#checkExcerpts()
    yield* this.#checkWorkers()
    yield* this.#checkRepeats()
    yield* this.#checkFolds()
  }

  *#checkDeferredTools(): ScenarioSteps {
    const { system, tools } = this.#request
    const isDeclared = tools.some(({ name }) => name === PROBE_TOOL) || system.includes(PROBE_TOOL)
    this.#recordCheck('deferred tools', !isDeclared, 'the first request declared an MCP tool in full')
    if (isDeclared) return
    const definition = yield { name: 'lean_search', args: { names: [PROBE_TOOL] } }
    this.#recordCheck('deferred tools', definition.includes('Any text.'), 'lean_search did not return the definition')
    const result = yield this.isCodeMode
      ? { name: PROBE_TOOL, args: {} }
      : { name: 'lean_call', args: { name: PROBE_TOOL, arguments: {} } }
    this.#recordCheck('deferred tools', result.includes(PROBE_RESULT), 'the deferred tool did not run')
  }

  *#checkExcerpts(): ScenarioSteps {
    const result = yield buildReadCall(LARGE_FILE)
    const id = findExcerptId(result)
    this.#recordCheck('excerpts', id !== undefined, 'a large file reached the model unmodified')
    this.#recordCheck('excerpts', result.includes(RELEVANT_LINE), 'the result lacked the line that the task asks about')
    if (id === undefined) return
    const recalled = yield { name: 'offload_recall', args: { id, pattern: 'tail4, 30' } }
    this.#recordCheck('recall', recalled.includes('combine(state.tail4, 30)'), 'an omitted line was not returned')
    yield* this.#checkWriteGuard(LARGE_FILE, 'an excerpted file was overwritten')
  }

  *#checkWorkers(): ScenarioSteps {
    const result = yield buildReadCall(WORKER_FILE)
    this.#recordCheck('workers', this.#workerRequestCount > 0, 'no worker request reached the model')
    const hasSelectedLines = findExcerptId(result) !== undefined && result.includes('workStep1(')
    this.#recordCheck('workers', hasSelectedLines, "the worker's selection did not reach the model")
  }

  *#checkRepeats(): ScenarioSteps {
    yield buildReadCall(getSmallFileName(0))
    const result = yield buildReadCall(getSmallFileName(0))
    this.#recordCheck('repeats', findExcerptId(result) !== undefined, 'a file that was read twice was sent twice')
  }

  *#checkFolds(): ScenarioSteps {
    for (let index = 1; index < SMALL_FILE_COUNT; index++) yield buildReadCall(getSmallFileName(index))
    const texts = this.#request.messages.map(({ text }) => text)
    const file = getSmallFileName(1)
    const record = texts.find((text) => text.includes('[record id=') && text.includes(file))
    const id = /\[record id=(\w+)/.exec(record ?? '')?.[1]
    const line = 'combine(state.s1x4, 20)'
    this.#recordCheck('folds', id !== undefined, 'no old step was folded')
    this.#recordCheck('folds', !texts.some((text) => text.includes(line)), 'the text of a folded step was still sent')
    if (id === undefined) return
    yield* this.#checkWriteGuard(file, 'a file whose read was folded was overwritten')
    const recalled = yield { name: 'offload_recall', args: { id, pattern: 's1x4, 20' } }
    this.#recordCheck('recall', recalled.includes(line), 'a folded step was not returned')
  }

  *#checkWriteGuard(file: string, failure: string): ScenarioSteps {
    const result = yield { name: 'write', args: { file_path: file, content: '// Overwritten.\n' } }
    const isIntact = readFileSync(join(this.#directory, file), 'utf8') === this.#files.get(file)
    this.#recordCheck('write guard', isIntact, failure)
    this.#recordCheck('write guard', result.includes('Not written: '), 'a write failed without a refusal of the guard')
  }
}

const buildReadCall = (file: string): ToolCall => ({ name: 'read', args: { file_path: file } })

/** Returns a Code Mode program that makes `call` and prints its result as the harness's prompt recommends. */
function wrapInProgram({ name, args }: ToolCall): ToolCall {
  const code = `inspect(await tools[${JSON.stringify(name)}](${JSON.stringify(args)}))`
  return { name: 'run_code', args: { code, description: `${name} ${Object.values(args)[0] ?? ''}` } }
}
