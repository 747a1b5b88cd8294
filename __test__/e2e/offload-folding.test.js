// Folding of old steps, and its interaction with repeats, in the real harness.
import assert from 'node:assert/strict'
import { statSync } from 'node:fs'
import { before, describe, test } from 'node:test'
import {
  CODE_MODE,
  createLeanEntry,
  createMcpEntry,
  createOffloadEntry,
  FULL_ACCESS,
  Sandbox,
} from '../support/harness.js'
import { callDeferredTool, combineReplies, lookUpTools } from '../support/lean.js'
import { callTool } from '../support/model.js'
import { EARLY_FOLD_CONFIG, getFoldRecords, listOriginals, parseExcerptId } from '../support/offload.js'
import { generateCode } from '../support/scripted.js'

const rows = [createOffloadEntry(EARLY_FOLD_CONFIG)]
const FILES = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`f${index}.js`, generateCode(`f${index}`)]))
const buildReadStep = (index, assistantText) => callTool('read', { file_path: `f${index}.js` }, assistantText)
const buildReadSteps = (first, last) =>
  Array.from({ length: last - first + 1 }, (_, index) => buildReadStep(first + index))
const parseRecordId = (request) => getFoldRecords(request)[0].match(/\[record id=(\w+)/)[1]
const joinMessageTexts = ({ messages }) => messages.map(({ text }) => text).join('\n')

// The headless profile has no interactive user, so this tool returns a fixed answer.
const createQuestionToolEntry = (sandbox) =>
  sandbox.createPluginEntry((ctx) => {
    const output = { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] }
    ctx.tools.register({
      name: 'ask_user_question',
      description: 'Ask',
      parameters: { type: 'object' },
      output,
      execute: async () => 'Use Postgres 15',
    })
  })

describe('a conversation that is folded', () => {
  const TASK = '不要改数据库。Find why refunds are rounded.'
  const ASSISTANT_TEXT = '先看这两个文件：\n\n- `f0.js` 负责退款'
  const sandbox = new Sandbox({ ...FILES, '退款.md': '退款在十一个工作日内到账。\n'.repeat(150) })
  let run
  const resumeConversation = (steps, entries = rows) =>
    sandbox.run({
      rows: entries,
      steps,
      input: { id: run.returned },
      drive: async ({ open, input }) => (await open(input.id)).say('Go on'),
    })

  before(async () => {
    run = await sandbox.run({
      rows,
      env: FULL_ACCESS,
      task: TASK,
      steps: [
        {
          ...combineReplies(buildReadStep(0), buildReadStep(1), callTool('read', { file_path: '退款.md' })),
          text: ASSISTANT_TEXT,
        },
        callTool('bash', { command: 'echo fine; echo "error: no linker" >&2; exit 2', description: 'Build' }),
        ...buildReadSteps(2, 14),
      ],
      drive: async ({ open, input }) => {
        const { id, say } = await open()
        await say(input.task)
        return id
      },
    })
  })

  test('keeps the user and assistant text and the failed command, without an extra model request', () => {
    const last = run.requests.at(-1)
    assert.equal(run.requests.length, 16)
    assert.equal(run.stderr, '')
    assert.ok(last.users.includes(TASK))
    assert.ok(getFoldRecords(last)[0].includes(`[1 said] ${ASSISTANT_TEXT}\n[1 ran] read f0.js, f1.js, 退款.md`))
    assert.match(joinMessageTexts(last), /\[2 failed] \$ echo fine.*\[exit code: 2] it printed "error: no linker"/)
    assert.ok(!joinMessageTexts(last).includes('f0Part1') && last.last.includes('f14Part1'))
  })

  test('only appends messages between folds, and never separates a call from its result', () => {
    for (const [index, request] of run.requests.slice(1).entries()) {
      const previousRequest = run.requests[index]
      const isFold = getFoldRecords(request).length > getFoldRecords(previousRequest).length
      const prefixLength = isFold
        ? request.messages.findIndex(({ text }) => text === getFoldRecords(request).at(-1)) - 1
        : previousRequest.messages.length
      assert.deepEqual(
        [request.system, request.tools, request.messages.slice(0, prefixLength)],
        [previousRequest.system, previousRequest.tools, previousRequest.messages.slice(0, prefixLength)],
      )
      assert.equal(request.messages.flatMap(({ calls = [] }) => calls).length, request.results.length)
    }
  })

  test('stores no copy of the steps', () => {
    assert.deepEqual([...new Set(listOriginals(sandbox).map((path) => statSync(path).size < 300))], [true])
  })

  test('recalls a step from another conversation after a restart', async () => {
    const steps = [callTool('offload_recall', { id: parseRecordId(run.requests.at(-1)), lines: '1' })]
    const [recalled] = (await sandbox.run({ rows, steps })).results
    assert.ok(run.requests[1].results.every((result) => recalled.includes(result)))
  })

  test('refuses to overwrite a folded file or to write a record line, and returns a re-read in full', async () => {
    const line = getFoldRecords(run.requests.at(-1))[0].match(/^\[1 ran].*/m)[0]
    const buildWriteStep = (path, content) => callTool('write', { file_path: path, content })
    const { requests } = await resumeConversation([
      buildWriteStep('f0.js', ''),
      buildWriteStep('notes.md', line),
      buildReadStep(0),
      buildWriteStep('f0.js', 'informed'),
    ])
    const [overwriteResult, markerResult, rereadResult] = requests.slice(1).map(({ last }) => last)
    assert.match(overwriteResult, /Not written: you cannot see all of .*f0\.js/)
    assert.match(markerResult, /Not written: "\[1 ran]" is from the record/)
    assert.equal(rereadResult, run.requests[1].results[0])
    assert.equal(sandbox.read('f0.js'), 'informed')
  })

  test('resumes without the plugin', async () => {
    const { requests } = await resumeConversation([], [])
    assert.ok(getFoldRecords(requests[0]).length > 0)
  })

  test('passes the messages and the record to /compact, after which the record id is still recallable', async () => {
    const id = parseRecordId(run.requests.at(-1))
    const { requests, results } = await sandbox.run({
      rows,
      steps: [{ text: 'A summary.' }, callTool('offload_recall', { id, pattern: 'f1Part19' })],
      input: { id: run.returned },
      drive: async ({ open, input }) => {
        const { say, command } = await open(input.id)
        await command('/compact')
        await say('Go on')
      },
    })
    assert.ok([TASK, ASSISTANT_TEXT, id].every((expectedText) => joinMessageTexts(requests[0]).includes(expectedText)))
    assert.deepEqual(getFoldRecords(requests[1]), [])
    assert.match(results.at(-1), /=== step 1 gets from read ===\n.*\n115: export function f1Part19/)
  })
})

test('folding keeps an ask_user_question answer and a later user message verbatim', async () => {
  const sandbox = new Sandbox(FILES)
  const { requests } = await sandbox.run({
    rows: [...rows, createQuestionToolEntry(sandbox)],
    steps: [
      ...buildReadSteps(0, 2),
      callTool('ask_user_question', {}),
      ...buildReadSteps(3, 5),
      { text: 'So far.' },
      ...buildReadSteps(6, 16),
    ],
    drive: async ({ open }) => {
      const { say } = await open()
      await say('Survey the files')
      await say('Never touch f9.js')
    },
  })
  const last = requests.at(-1)
  assert.ok(getFoldRecords(last).length >= 3 && !joinMessageTexts(last).includes('f6Part1'))
  assert.ok(last.results.includes('Use Postgres 15') && last.users.includes('Never touch f9.js'))
})

test('lean_call returns the definition again after its lookup is folded', async () => {
  const tool = 'mcp__memory__read_graph'
  const { requests } = await new Sandbox(FILES).run({
    rows: [...rows, createLeanEntry({ level: 'deferred' }), createMcpEntry('memory')],
    steps: [
      lookUpTools(tool),
      callDeferredTool(tool),
      ...buildReadSteps(0, 10),
      callDeferredTool(tool),
      callDeferredTool(tool),
    ],
  })
  assert.deepEqual(
    [requests[2], ...requests.slice(-2)].map(({ last }) => last.includes('did not run')),
    [false, true, false],
  )
})

test('a subagent is folded, and its repeats never refer to the parent conversation', async () => {
  const isChild = ({ users }) => users.some((text) => text.includes('Brief:'))
  const scripts = [
    [
      buildReadStep(0),
      callTool('subagent', { description: 'Survey', prompt: 'Brief: survey', run_in_background: false }),
    ],
    buildReadSteps(0, 12),
  ]
  const { requests } = await new Sandbox(FILES).run({
    rows,
    steps: (request) => scripts[Number(isChild(request))].shift(),
    drive: async ({ ctx, open }) => {
      await (await open()).say('Delegate it')
      for (const agent of ctx.agents.list()) await agent.whenIdle()
    },
  })
  const childRequests = requests.filter(isChild)
  assert.equal(parseExcerptId(childRequests[1].last), undefined)
  assert.ok(getFoldRecords(childRequests.at(-1)).length > 0)
})

test('a failed fold changes nothing and is not retried immediately, and /offload off disables folds and repeats', async () => {
  const sandbox = new Sandbox(FILES)
  const failedRun = await sandbox.run({
    rows,
    steps: buildReadSteps(0, 18),
    drive: async ({ ctx, open }) => {
      let attemptCount = 0
      ctx.get('compaction').compactRegion = async () => {
        attemptCount++
        throw new Error('no summary today')
      }
      await (await open()).say('Survey the files')
      return attemptCount
    },
  })
  assert.deepEqual(
    [failedRun.returned, failedRun.results.length, getFoldRecords(failedRun.requests.at(-1))],
    [1, 19, []],
  )
  assert.equal(failedRun.stderr, 'dsh-tool-offload: old steps were not folded: no summary today\n')

  const disabledRun = await sandbox.run({
    rows,
    steps: [...buildReadSteps(0, 18), buildReadStep(18)],
    drive: async ({ open }) => {
      const { say, command } = await open()
      await command('/offload off')
      await say('Survey the files')
    },
  })
  assert.deepEqual(disabledRun.results, [...failedRun.results, failedRun.results.at(-1)])
})

test('a branch repeats a read of its parent, and the repeat is recalled in full after a restart', async () => {
  const sandbox = new Sandbox(FILES)
  const edit = callTool('edit', { file_path: 'f0.js', old_string: 'f0Part9(', new_string: 'renamed(' })
  const first = await sandbox.run({
    rows: [createOffloadEntry()],
    steps: [buildReadStep(0), edit, { text: 'Done.' }, buildReadStep(0)],
    drive: async ({ open }) => {
      const { say, branch } = await open()
      await say('Rename f0Part9')
      await (await branch()).say('Check it')
    },
  })
  const repeat = first.results.at(-1)
  assert.match(repeat, /: same as you read 3 steps ago]\n[\s\S]*\n55: export function renamed\(/)
  const [recalled] = (
    await sandbox.run({
      rows: [createOffloadEntry()],
      steps: [callTool('offload_recall', { id: parseExcerptId(repeat) })],
    })
  ).results
  assert.equal(
    [...recalled.matchAll(/^\d+: (.*\n)/gm)].map((lineMatch) => lineMatch[1]).join(''),
    sandbox.read('f0.js'),
  )
})

test('a short turn in Chinese, which the harness would refuse to fold, does not block later folds', async () => {
  const sandbox = new Sandbox({ ...FILES, '说明.md': '退款在十一个工作日内到账，逾期请联系客服处理。'.repeat(16) })
  const { requests, stderr } = await sandbox.run({
    rows,
    env: FULL_ACCESS,
    steps: [
      callTool('bash', { command: 'cat 说明.md', description: 'Show' }),
      { text: '好的' },
      ...buildReadSteps(0, 9),
    ],
    drive: async ({ open }) => {
      const { say } = await open()
      await say('看说明')
      await say('继续看代码')
    },
  })
  assert.equal(stderr, '')
  assert.ok(getFoldRecords(requests.at(-1)).length > 0)
})

test("in Code Mode a fold keeps the user's answer, and records a program's failures, writes and todo list", async () => {
  const sandbox = new Sandbox(FILES)
  const buildProgramStep = (code) => callTool('run_code', { code, description: 'Work' })
  const buildReadProgram = (index) => buildProgramStep(`console.log(await tools.read({ file_path: "f${index}.js" }))`)
  const { requests } = await sandbox.run({
    rows: [...rows, createQuestionToolEntry(sandbox)],
    env: { ...CODE_MODE, ...FULL_ACCESS },
    steps: [
      buildProgramStep('console.log(await tools.ask_user_question({}))'),
      buildProgramStep(`await tools.write({ file_path: "new.js", content: "" })
        await tools.bash({ command: "echo error: no linker; exit 2", description: "Build" })
        await tools.todo_write({ todos: [{ content: "Write the test", status: "pending" }] })`),
      ...[0, 1, 2, 3, 4, 5, 6].map(buildReadProgram),
    ],
  })
  const last = requests.at(-1)
  assert.ok(last.results.some((result) => result.trim() === 'Use Postgres 15'))
  assert.match(
    getFoldRecords(last)[0],
    /\[2 ran] run_code Work · write new\.js\n\[2 failed] .* it printed "error: no linker"\n\[2 todo] \n- pending: Write the test/,
  )
})
