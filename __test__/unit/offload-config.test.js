// Config validation, routing and strategy selection, through the core.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { resolveConfig } from '../../dist/config/offload.js'
import { encodeText } from '../../dist/shared/text.js'
import { SOURCE, TASK } from '../support/offload.js'
import { formatReadResult, generateCode, ScriptedConversation } from '../support/scripted.js'

const PROSE = `${'The office keeps ordinary hours and has nothing more to say about them today.\n\n'.repeat(400)}Refunds take eleven days.\n`
const PAGE_RESULT = ['web_fetch', {}, PROSE]
const CODE_RESULT = ['read', { file_path: 'a.js' }, formatReadResult('a.js', SOURCE)]
const FLASH_OPTIONS = { flashModel: 'deepseek-flash' }

const getDecision = (config, [tool, args, text], { task = TASK, agent, ...overrides } = {}) =>
  new ScriptedConversation(config, agent).addUserMessage(task).decide(tool, args, text, overrides)

/** Returns the skip reason, the worker's model name, or `excerpt`. */
async function getOutcome(...decisionArguments) {
  const { reason, question } = await getDecision(...decisionArguments)
  await question?.hearing.submitResponse()
  return reason ?? question?.model.name ?? 'excerpt'
}

test('an invalid config throws an error with the key, the value and the constraint', () => {
  const cases = [
    [
      { routing: { thresholds: { minBytes: 0 } } },
      /^routing.thresholds.minBytes is 0, but it must be a whole number from 1 /,
    ],
    [{ routing: { mode: 'all' } }, /^routing.mode is 'all', but it must be one of allowlist, denylist$/],
    [{ routing: { allow: 'read' } }, /^routing.allow is 'read', but it must be a list/],
    [{ routing: { allow: ['read', ' '] } }, /^routing.allow.1 is ' ', but it must be text that is not blank$/],
    [{ routing: { deny: ['mcp__[a'] } }, /^routing.deny.0 is 'mcp__\[a', but it must be a tool name or a glob/],
    [
      { fallbak: { mode: 'error' } },
      /^fallbak is { mode: 'error' }, but there is no such key; the keys there are enabled, .*fallback/,
    ],
    [{ workers: { a: { timeoutMs: 99 } } }, /^workers.a.timeoutMs is 99, but .* from 100 /],
    [{ defaultWorker: 'constructor' }, /^defaultWorker is 'constructor', but it must be one of default$/],
    [
      { routing: { rules: [{ prompt: 'mine' }] } },
      /^routing.rules.0.prompt is 'mine', but it must be one of generic, code-reader, search-results, web-reader, logs$/,
    ],
    [{ validation: { minReductionRatio: 0.96 } }, /from 0 to 0.95$/],
    ['on', /^config is 'on', but it must be a mapping/],
  ]
  for (const [config, message] of cases)
    assert.throws(() => resolveConfig(config), { message, code: 'OFFLOAD_INVALID_ARGUMENT' })
})

test('a null value selects the default, and named workers inherit from workers.default', () => {
  assert.deepEqual(resolveConfig({ routing: null, keep: null }), resolveConfig(undefined))
  const { workers } = resolveConfig({
    workers: { default: { provider: 'p', model: 'm' }, deep: { maxTokens: null }, own: { model: null } },
  })
  assert.deepEqual([workers.deep.model, workers.deep.maxTokens, workers.deep.timeoutMs], ['m', null, 45_000])
  assert.deepEqual([workers.own.provider, workers.own.model], ['p', null])
})

test('the first applicable skip reason is reported', async () => {
  const largeText = 'word '.repeat(5000)
  const orderedCases = [
    ['tool-error', ['pwsh', {}, 'a'], { isError: true, isText: false }],
    ['tool-denied', ['pwsh', {}, 'a'], { isText: false }],
    ['tool-not-allowed', ['Read', {}, 'a'], { isText: false }],
    ['non-text-result', ['read', {}, 'a'], { isText: false }],
    ['payload-too-large', ['read', {}, ''], { visibleBytes: 2 ** 26 + 1 }],
    ['below-threshold', ['read', { file_path: 'a', limit: 1 }, 'a']],
    ['switched-off', ['read', { file_path: 'a', limit: 1 }, largeText], { isSwitchedOff: true }],
    ['windowed-read', ['read', { file_path: 'a', offset: 1 }, largeText], { canRecall: false }],
    ['spill-file', ['grep', { path: 'D:\\spill\\session-0123456789ab\\x.txt' }, largeText]],
    ['instruction-file', ['read', { file_path: 'C:\\repo\\Agents.md' }, largeText]],
    ['no-recall-tool', ['read', {}, largeText], { canRecall: false }],
  ]
  for (const [reason, result, overrides] of orderedCases)
    assert.equal(await getOutcome({ routing: { deny: ['pwsh'] } }, result, overrides), reason)
})

test('a result qualifies when it reaches either the byte or the token threshold', async () => {
  const { minBytes } = resolveConfig({}).routing.thresholds
  const texts = [
    ' '.repeat(minBytes - 1),
    ' '.repeat(minBytes),
    '7, 3, 1, '.repeat(100),
    '7, 3, 1, '.repeat(minBytes / 10),
  ]
  const outcomes = await Promise.all(texts.map((text) => getOutcome({}, ['read', {}, text])))
  assert.deepEqual(
    outcomes.map((outcome) => outcome === 'below-threshold'),
    [true, false, true, false],
  )
})

test('allow routes a tool, deny takes precedence, and denylist mode never routes skills or recalls', async () => {
  const routeTool = (routing, tool) => getOutcome({ routing }, [tool, {}, PROSE], { task: 'How long do refunds take?' })
  assert.equal(await routeTool({ allow: ['mcp__db__*'] }, 'mcp__db__query'), 'excerpt')
  const routing = { mode: 'denylist', allow: ['bash'], deny: ['bash', 'mcp__db__*'] }
  const tools = ['bash', 'mcp__db__query', 'skill', 'offload_recall', 'lean_search', 'mcp__x__y']
  assert.deepEqual(await Promise.all(tools.map((tool) => routeTool(routing, tool))), [
    'tool-denied',
    'tool-denied',
    'instruction-file',
    'recall',
    'recall',
    'excerpt',
  ])
})

test('user rules match in order before the built-in rules, and keep the built-in prompt', async () => {
  const rules = [
    { id: 'huge', match: { minBytes: 90_000 }, action: 'passthrough' },
    { match: { tools: ['web*'] }, worker: 'own' },
    { match: { tools: ['read', 'web_fetch'] }, strategy: 'extract' },
  ]
  const config = { routing: { rules }, workers: { own: {} } }
  assert.equal(await getOutcome(config, ['read', {}, 'x'.repeat(90_000)]), 'rule-passthrough')
  const { rule, question } = await getDecision(config, PAGE_RESULT)
  assert.deepEqual(
    [rule, question.worker, question.profile, question.model.name],
    ['rule-2', 'own', 'web-reader', 'deepseek-flash'],
  )
  await question.hearing.submitResponse()
  assert.equal((await getDecision(config, CODE_RESULT)).rule, 'rule-3')
  assert.equal((await getDecision({}, CODE_RESULT)).rule, 'built-in:code-reader')
})

test('a worker runs only on a cheaper model, unless the strategy is worker', async () => {
  const buildWorkerConfig = (model) => ({ workers: { default: { model } } })
  const [confidentTask, ambiguousTask] = [{ task: 'How long do refunds take?' }, { task: 'Who founded it?' }]
  const proModelOptions = { agent: { model: 'deepseek-v4-pro' }, ...FLASH_OPTIONS }
  const cases = [
    [{}, PAGE_RESULT, confidentTask, 'excerpt'],
    [{}, PAGE_RESULT, { ...ambiguousTask, ...FLASH_OPTIONS }, 'not-confident'],
    [{}, PAGE_RESULT, { ...ambiguousTask, ...proModelOptions }, 'deepseek-flash'],
    [
      {},
      PAGE_RESULT,
      { ...ambiguousTask, ...FLASH_OPTIONS, agent: { model: 'deepseek-v4-pro', origin: 'subagent' } },
      'not-confident',
    ],
    [{}, CODE_RESULT, proModelOptions, 'excerpt'],
    [{}, CODE_RESULT, {}, 'excerpt'],
    [buildWorkerConfig('small'), PAGE_RESULT, ambiguousTask, 'small'],
    [buildWorkerConfig('small'), CODE_RESULT, {}, 'small'],
    [buildWorkerConfig('deepseek-flash'), PAGE_RESULT, ambiguousTask, 'not-confident'],
    [buildWorkerConfig('deepseek-v4-pro'), PAGE_RESULT, ambiguousTask, 'not-confident'],
    [
      { ...buildWorkerConfig('small'), prices: { input: 1, workerInput: 0.99, cachedInput: 0.001 } },
      PAGE_RESULT,
      ambiguousTask,
      'not-confident',
    ],
    [{ strategy: 'worker' }, PAGE_RESULT, confidentTask, 'deepseek-flash'],
    [{ ...buildWorkerConfig('small'), strategy: 'extract' }, PAGE_RESULT, ambiguousTask, 'not-confident'],
    [buildWorkerConfig('small'), CODE_RESULT, { task: 'Translate the comments into French' }, 'needs-whole-text'],
    [buildWorkerConfig('small'), CODE_RESULT, { task: 'yes' }, 'no-task'],
    [{}, [PAGE_RESULT[0], {}, '['.repeat(30_000)], {}, 'nesting-too-deep'],
  ]
  for (const [config, result, overrides, expected] of cases) {
    assert.equal(await getOutcome(config, result, overrides), expected, JSON.stringify([config, overrides]))
  }
})

test('a result is not shrunk if one recall would cost more than the excerpt saves', async () => {
  const getSkipReason = async (contextBytes) => {
    const scripted = new ScriptedConversation()
      .addUserMessage('word '.repeat(contextBytes / 5), 'notice')
      .addUserMessage('Why does aPart3 combine twice?')
    await scripted.read('a.js', generateCode('a', 300))
    return scripted.decision.reason
  }
  assert.deepEqual([await getSkipReason(0), await getSkipReason(5_000_000)], [undefined, 'would-not-pay'])
})

test('shell output is shrunk only if it is a log or the harness would truncate it', async () => {
  const log = Array.from({ length: 900 }, (_, index) =>
    index === 400 ? 'error: linker `cc` not found' : `Compiling crate${index} v1.0.${index}`,
  ).join('\n')
  const getShellOutcome = (text, task) => getOutcome({}, ['bash', { command: 'make' }, text], { task })
  assert.equal(await getShellOutcome(`${log}\n[exit code: 1]`, 'Why does the build fail?'), 'excerpt')
  assert.equal(await getShellOutcome(SOURCE, TASK), 'not-a-log')
  assert.equal(await getShellOutcome(SOURCE + generateCode('b', 600), TASK), 'excerpt')
})

test('a result that the harness would truncate becomes an excerpt unless its tool is denied', async () => {
  const result = ['mcp__wiki__page', {}, PROSE.repeat(2)]
  const { replacement, stockBytes } = await getDecision({}, result, { task: 'Who founded it?' })
  assert.ok(stockBytes === 50_000 && Buffer.byteLength(replacement.text) <= 20_000)
  assert.equal(await getOutcome({ routing: { deny: ['mcp__wiki__*'] } }, result), 'tool-denied')
  assert.equal(await getOutcome({}, ['mcp__wiki__page', {}, PROSE]), 'tool-not-allowed')
})

test('the decision rejects before a worker request if the original cannot be saved', async () => {
  const scripted = new ScriptedConversation({ strategy: 'worker' }, { root: import.meta.filename }).addUserMessage(TASK)
  await assert.rejects(scripted.decide(...CODE_RESULT), /cannot save the original [0-9a-f]{20} to the store: /)
})

test('the task in the worker prompt is truncated at a character boundary, or omitted by config', async () => {
  async function getPromptLines(context) {
    const result = ['read', { note: '错'.repeat(5000) }, SOURCE]
    const { question } = await getDecision({ strategy: 'worker', context }, result, {
      task: `a${'错误🙂'.repeat(999)}\ud83d`,
    })
    await question.hearing.submitResponse()
    return question.prompt.split('\n')
  }
  const [, task, , , args] = await getPromptLines({ maxParentContextBytes: 256 })
  assert.match(task, /^a(错误🙂){25}…$/u)
  assert.ok(Buffer.byteLength(args) <= 4096 && args.endsWith('错…'))
  assert.equal((await getPromptLines({ includeLastUserMessage: false }))[1], '(not available)')
})

const getWorkerRequest = async (text, config) =>
  (await getDecision({ strategy: 'worker', ...config }, ['search', { path: 'a' }, text])).question

test('a worker can select part of one long line, and identical lines are collapsed in its prompt', async () => {
  const rows = Array.from({ length: 900 }, (_, index) => ({ id: index, name: `name-${index}` }))
  const { prompt, hearing } = await getWorkerRequest(JSON.stringify({ rows }))
  const { replacement } = await hearing.submitResponse(`KEEP: ${prompt.match(/^(\d+): .*"name-500"/m)[1]}`)
  assert.match(replacement.text, /\n{"rows":\[\[… @9-\d+: \d+ records].*{"id":500,"name":"name-500"}.*]}$/)
  await assert.rejects(hearing.submitResponse('KEEP: 1'), /submitResponse was already called/)

  const repeatedLinesRequest = await getWorkerRequest(`${'retrying\n'.repeat(5000)}done\n`)
  assert.match(repeatedLinesRequest.prompt, /\n1: retrying\n\(2-5000 repeat that row\)\n5001: done\n/)
  await repeatedLinesRequest.hearing.submitResponse()
})

test('a worker selection over the keep budget retains its first ranges', async () => {
  const log = Array.from({ length: 2000 }, (_, index) => `entry number ${index + 1}\n`).join('')
  const { text } = (
    await (await getWorkerRequest(log, { keep: 0.1 })).hearing.submitResponse('KEEP: 1500-1510, 1-900, 1200')
  ).replacement
  assert.ok(
    text.includes('entry number 1510\n') && text.includes('entry number 50\n') && !text.includes('entry number 1200\n'),
  )
  assert.ok(Buffer.byteLength(text) <= log.length / 10)
})

test('encode splits a large text into chunks without splitting a character', async () => {
  for (const text of ['🙂'.repeat(600_000), `a${'🙂'.repeat(600_000)}`])
    assert.ok((await encodeText(text)).equals(Buffer.from(text)))
})
