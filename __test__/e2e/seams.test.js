// Breaks each seam between the plugin and a real harness in turn, and runs a turn through every feature.
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { test } from 'node:test'
import { FEATURES, RESULT_CONFIG, SCHEMA_CONFIG, Scenario, TASK } from '../../dist/cli/live/scenario.js'
import {
  CODE_MODE,
  createLeanEntry,
  createMcpEntry,
  createOffloadEntry,
  createProbeEntry,
  FULL_ACCESS,
  IS_RC8,
  Sandbox,
} from '../support/harness.js'
import { getWarnings } from '../support/install.js'
import { getCachePrefix } from '../support/lean.js'
import { callTool, runCode } from '../support/model.js'
import {
  createDirectoryToolEntry,
  createRecallStep,
  EARLY_FOLD_CONFIG,
  getFoldRecords,
  parseExcerptId,
  readLargeFile,
  SOURCE,
} from '../support/offload.js'
import { generateCode } from '../support/scripted.js'
import { runWithBrokenSeam } from '../support/seams.js'

const SEAMS_MODULE = import.meta.resolve('../support/seams.js')

/** Recall and the guard are exercised only once something is omitted. */
const OMISSION_FEATURES = ['excerpts', 'repeats', 'workers', 'folds']
const RESULT_FEATURES = ['excerpts', 'repeats', 'workers']

/** For each change: the features that stop, and the warning of each. An empty list means that nothing stops. */
const CASES = {
  'the root context is not exposed': [],
  'a session does not list its events': [],
  'session.requestHeader is removed': [],
  'every event has a new first argument, and the others are reversed': [],
  'session/event is renamed': [],
  'the checkpoint has another frame': [],
  'each result is wrapped in lines': [],
  'the frame of a read is reworded': [],

  'tools cannot be looked up': [
    OMISSION_FEATURES,
    /offload_recall is unavailable: .* neither tools.getRegistration nor/,
  ],
  'tools/pre-execute is renamed': [OMISSION_FEATURES, /writes cannot be guarded: .* never invoked tools\/pre-execute$/],
  'tools/post-execute is renamed': [RESULT_FEATURES, /results are not shrunk: .* never invoked tools\/post-execute$/],
  'a result has no content field': [
    RESULT_FEATURES,
    /lean_call get no reminder: /,
    /not shrunk: .* without a result with content/,
  ],
  'replaced content is ignored': [RESULT_FEATURES, /results are not shrunk: .* did not log an excerpt/],
  'each result has a prefix in its first line': [['repeats', 'workers'], /did not log an excerpt/],
  'assistant/message is renamed in the log': [
    OMISSION_FEATURES,
    /results are not shrunk: the session log does not list/,
  ],

  'agent/pre-step is renamed': [['folds'], /not folded: the harness never invoked agent\/pre-step$/],
  'agent/pre-step has no agent': [['folds'], /not folded: .* without a payload with agent$/],
  'compactRegion is removed': [['folds'], /not folded: the harness has no compaction.compactRegion$/],
  'summarize is removed': [['folds'], /not folded: the harness has no compaction.summarize$/],
  'compactRegion takes the agent first': [['folds'], /old steps were not folded: ./],

  'tools.execute is removed': [['deferred tools'], /no tool is deferred: the harness has no tools.execute$/],
  'tools.execute takes another input': [['deferred tools'], /no tool is deferred: ./],
  'systemPrompt.assemble is removed': [['deferred tools'], /not shrunk: the harness has no systemPrompt.assemble$/],
  'the agent loop bypasses systemPrompt.assemble': [['deferred tools'], /never invoked systemPrompt.assemble/],
  'the assembly has no tools field': [['deferred tools'], /not shrunk: the result of .* has no tools$/],
  'edits to the tools are ignored': [['deferred tools'], /not shrunk: .* still declared the deferred tool/],
  'system-prompt/assemble is renamed': [['deferred tools'], /deferred: .* never invoked system-prompt\/assemble$/],
}

function runSeamCase(sandbox, seam, pluginEntries, options) {
  const input = { module: SEAMS_MODULE, seam, rows: pluginEntries }
  return sandbox.run({ task: TASK, env: FULL_ACCESS, drive: runWithBrokenSeam, input, ...options })
}

function assertWarnings(run, ...patterns) {
  const warnings = getWarnings(run)
  assert.equal(warnings.length, patterns.length, run.stderr)
  for (const [index, pattern] of patterns.entries()) assert.match(warnings[index], pattern)
}

for (const [seam, [stoppedFeatures = [], ...warnings]] of Object.entries(CASES)) {
  test(`${seam}: stops ${stoppedFeatures.join(', ') || 'nothing'}, and loses no file or recall`, async () => {
    const sandbox = new Sandbox()
    const scenario = new Scenario(sandbox.project)
    function getReply(request) {
      const output = scenario.script(request)
      return typeof output === 'string' ? { text: output } : callTool(output.name, output.args)
    }
    const pluginEntries = [createOffloadEntry(RESULT_CONFIG), createLeanEntry(SCHEMA_CONFIG)]
    const run = await runSeamCase(sandbox, seam, pluginEntries, {
      rows: [createProbeEntry()],
      steps: getReply,
      worker: getReply,
    })

    assert.ok(scenario.isComplete)
    const failedFeatures = FEATURES.filter((feature) => scenario.failures.get(feature))
    assert.deepEqual(failedFeatures, stoppedFeatures, JSON.stringify([...scenario.failures]) + run.stderr)
    assertWarnings(run, ...warnings)
    if (stoppedFeatures.includes('deferred tools')) {
      const toolNames = run.requests.at(-1).tools.map(({ name }) => name)
      assert.deepEqual(
        toolNames.filter((name) => /^(mcp|lean)_/.test(name)),
        ['mcp__doctor__echo'],
      )
    }
  })
}

const UNVERIFIED_FOLDS = {
  'the checkpoint quotes the folded messages':
    /not folded: the harness wrote a checkpoint of \d+ tokens where \d+ were/,
  'a replacement has another shape in the log': /not folded: the session log has no checkpoint with the record/,
}

for (const [seam, warning] of Object.entries(UNVERIFIED_FOLDS)) {
  test(`${seam}: folding stops after one fold, whose file stays guarded and recallable`, async () => {
    const names = Array.from({ length: 10 }, (_, index) => `part${index}`)
    const sandbox = new Sandbox(Object.fromEntries(names.map((name) => [`${name}.js`, generateCode(name)])))
    const recallFirstStep = (request) =>
      callTool('offload_recall', { id: /id=(\w+)/.exec(getFoldRecords(request)[0])[1], lines: '1' })
    const steps = [
      ...names.map((name) => readLargeFile(`${name}.js`)),
      callTool('write', { file_path: 'part0.js', content: '' }),
      recallFirstStep,
    ]
    const run = await runSeamCase(sandbox, seam, [createOffloadEntry(EARLY_FOLD_CONFIG)], { steps })
    assertWarnings(run, warning)
    assert.equal(getFoldRecords(run.requests.at(-1)).length, 1)
    assert.equal(sandbox.read('part0.js'), generateCode('part0'))
    assert.ok(run.results.at(-1).includes(run.requests[1].last))
  })
}

test('a denial is ignored: the original stays recallable, and nothing more is omitted', async () => {
  const sandbox = new Sandbox({ 'big.js': SOURCE, 'other.js': SOURCE })
  const steps = [
    readLargeFile(),
    callTool('write', { file_path: 'big.js', content: '' }),
    readLargeFile('other.js'),
    createRecallStep(),
  ]
  const run = await runSeamCase(sandbox, 'a denial is ignored', [createOffloadEntry()], { steps })
  assertWarnings(run, /writes cannot be guarded: the harness ran write although it was refused$/)
  assert.equal(parseExcerptId(run.results[2]), undefined)
  assert.ok(run.results[3].includes(`700: ${SOURCE.split('\n')[699]}`))
})

test('the SDK section has another format: every Code Mode request is the one without the plugin', async () => {
  const options = {
    rows: [createMcpEntry('memory')],
    env: { ...CODE_MODE, ...FULL_ACCESS },
    steps: [runCode('console.log(1)'), runCode('console.log(2)')],
  }
  const sandbox = new Sandbox()
  const seam = 'the SDK section has another format'
  const baseline = await runSeamCase(sandbox, seam, [], options)
  const run = await runSeamCase(sandbox, seam, [createLeanEntry(SCHEMA_CONFIG)], options)
  assertWarnings(run, /no tool is deferred: the tools:sdk section of Code Mode has an unknown format$/)
  assert.deepEqual(run.requests.map(getCachePrefix), baseline.requests.map(getCachePrefix))
})

const withDirectoryChanges = { skip: IS_RC8 && 'rc.8 cannot change the working directory' }

test('a change of directory has an unknown log type: the file is still guarded', withDirectoryChanges, async () => {
  const sandbox = new Sandbox({ 'sub/big.js': SOURCE })
  const steps = [
    callTool('change_directory', { path: join(sandbox.project, 'sub') }),
    readLargeFile('big.js'),
    callTool('write', { file_path: join(sandbox.project, 'sub', 'big.js'), content: '' }),
  ]
  const seam = 'a change of directory is not logged under a known type'
  const run = await runSeamCase(sandbox, seam, [createOffloadEntry()], {
    rows: [createDirectoryToolEntry(sandbox)],
    steps,
  })
  assertWarnings(run)
  assert.ok(parseExcerptId(run.results[1]))
  assert.equal(sandbox.read('sub/big.js'), SOURCE)
})
