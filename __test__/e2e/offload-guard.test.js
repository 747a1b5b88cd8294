// Editing and writing a file that was seen as an excerpt, and recalling from it, in the real harness.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import {
  CODE_MODE,
  createLeanEntry,
  createMcpEntry,
  createOffloadEntry,
  FULL_ACCESS,
  IS_RC8,
  isHostAtLeast,
  ROOT,
  Sandbox,
} from '../support/harness.js'
import { callTool } from '../support/model.js'
import {
  createDirectoryToolEntry,
  createRecallStep,
  parseExcerptId,
  readLargeFile,
  SOURCE,
  TARGET_LINE,
  TASK,
} from '../support/offload.js'

const rows = [createOffloadEntry()]
const buildWriteStep = (content, path = 'big.js') => callTool('write', { file_path: path, content })
const buildBashStep = (command) => callTool('bash', { command, description: 'Write' })
const buildProgramStep = (code, description = 'Write') => callTool('run_code', { code, description })
const isRefusal = (result) => result.includes('Not written: ')
const findFirstGapMarker = ({ results }) => results[0].match(/^\[… \d+-\d+.*]$/m)[0]

test('an edit against an excerpt applies, also with a BOM, CRLF, tabs and trailing spaces', async () => {
  const fileContent = `\uFEFF${SOURCE.replace(TARGET_LINE, `\t${TARGET_LINE}  `).replaceAll('\n', '\r\n')}`
  const sandbox = new Sandbox({ 'big.js': fileContent })
  const buildEditStep = ({ last }) => {
    const visibleText = last
      .match(/^421: (.*)\n422: (.*)$/m)
      .slice(1)
      .join('\n')
    return callTool('edit', {
      file_path: 'big.js',
      old_string: visibleText,
      new_string: visibleText.replace('floor', 'round'),
    })
  }
  const { results } = await sandbox.run({ rows, steps: [readLargeFile(), buildEditStep], task: TASK })
  assert.match(results[0], /^\[excerpt /)
  assert.equal(sandbox.read('big.js').replace('\uFEFF', ''), fileContent.slice(1).replace('floor', 'round'))
})

test('a real file is shrunk and recalled, and each destructive write to it is refused', async () => {
  const source = readFileSync(join(ROOT, 'node_modules', 'commander', 'lib', 'option.js'), 'utf8').repeat(2)
  const sandbox = new Sandbox({ 'big.js': source })
  const buildMcpWriteStep = (path, content) =>
    callTool('mcp__filesystem__write_file', { path: join(sandbox.project, path), content })
  const buildPatchStep = (...lines) =>
    callTool('apply_patch', { input: ['*** Begin Patch', ...lines, '*** End Patch'].join('\n') })
  const destructiveSteps = [
    buildWriteStep('x'),
    buildPatchStep('*** Add File: big.js', '+x'),
    buildBashStep('echo x > big.js'),
    buildMcpWriteStep('big.js', 'x'),
    (request) => buildWriteStep(`start\n${findFirstGapMarker(request)}\nend`, 'copy.js'),
    (request) =>
      callTool('edit', { file_path: 'big.js', old_string: 'class Option', new_string: findFirstGapMarker(request) }),
    (request) => buildPatchStep('*** Add File: copy.js', `+${findFirstGapMarker(request)}`),
    (request) => buildBashStep(`cat > copy.js <<'EOF'\n${findFirstGapMarker(request)}\nEOF`),
    (request) => buildMcpWriteStep('copy.js', findFirstGapMarker(request)),
  ]
  const safeSteps = [
    buildBashStep('cat big.js > kept.js; echo "// END" | tr A-Z a-z >> big.js'),
    (request) => callTool('todo_write', { todos: [{ content: findFirstGapMarker(request), status: 'pending' }] }),
  ]
  // Hosts up to 0.2.1 have no `apply_patch`.
  const patchTool = sandbox.createPluginEntry((ctx) => {
    const output = { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] }
    ctx.tools.register({
      name: 'apply_patch',
      description: 'Patch',
      parameters: { type: 'object' },
      output,
      execute: async () => 'Applied',
    })
  })
  const { results, stats, returned } = await sandbox.run({
    rows: [...rows, createMcpEntry('filesystem', sandbox.project), ...(isHostAtLeast('0.2.2') ? [] : [patchTool])],
    env: FULL_ACCESS,
    steps: [callTool('read', { file_path: 'big.js' }), ...destructiveSteps, ...safeSteps, createRecallStep()],
    drive: async ({ open }) => {
      const { id, say } = await open()
      await say('Why does attributeName drop the prefix?')
      return id
    },
  })
  const codeModeRun = await sandbox.run({
    rows,
    env: { ...CODE_MODE, ...FULL_ACCESS },
    steps: [
      buildProgramStep('await tools.write({ file_path: "big.js", content: "x" })'),
      (request) =>
        buildProgramStep(
          `await tools.write({ file_path: "copy.js", content: ${JSON.stringify(findFirstGapMarker(request))} })`,
        ),
    ],
    input: { id: returned },
    drive: async ({ open, input }) => (await open(input.id)).say('Go on'),
  })
  for (const refusal of codeModeRun.results.slice(-2)) assert.match(refusal, /Not written: /)
  assert.deepEqual(results.slice(1, -1).map(isRefusal), [
    ...destructiveSteps.map(() => true),
    ...safeSteps.map(() => false),
  ])
  assert.equal([...results.at(-1).matchAll(/^\d+: (.*\n)/gm)].map((lineMatch) => lineMatch[1]).join(''), source)
  assert.deepEqual(
    [sandbox.read('big.js'), stats.runtime.refusedWrites],
    [`${source}// end\n`, destructiveSteps.length],
  )
  assert.throws(() => sandbox.read('copy.js'), { code: 'ENOENT' })
})

if (!IS_RC8) {
  test('a relative path resolves against the working directory at the time of the call', async () => {
    const sandbox = new Sandbox({ 'sub/big.js': SOURCE, 'big.js': 'small', 'top.js': SOURCE })
    const buildChangeDirectoryStep = (path) => callTool('change_directory', { path: join(sandbox.project, path) })
    const { results } = await sandbox.run({
      rows: [...rows, createDirectoryToolEntry(sandbox)],
      steps: [
        readLargeFile('big.js'),
        readLargeFile('top.js'),
        buildChangeDirectoryStep('sub'),
        readLargeFile(),
        buildWriteStep('blind'),
        buildWriteStep('blind', '../top.js'),
        buildChangeDirectoryStep('.'),
        buildWriteStep('informed'),
      ],
      task: TASK,
    })
    assert.deepEqual(
      ['sub/big.js', 'top.js', 'big.js'].map((path) => sandbox.read(path)),
      [SOURCE, SOURCE, 'informed'],
    )
    for (const refusal of results.slice(4, 6)) assert.match(refusal, /^Error: Not written/)
  })
}

const withWorktrees = { skip: !isHostAtLeast('0.4.0') && 'the worktree tools are tested from 0.4 on' }

test('in a worktree, relative and absolute paths of an excerpted file are both refused', withWorktrees, async () => {
  const sandbox = new Sandbox({ 'big.js': SOURCE, 'other.js': SOURCE.replaceAll('step', 'stage') })
  const runGit = (...args) =>
    execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], {
      cwd: sandbox.project,
    })
  runGit('init', '--quiet')
  runGit('add', '.')
  runGit('commit', '--quiet', '--message=Add files')
  const getPath = ({ results }, name) => join(JSON.parse(results[0]).path, name)
  const worktreeRows = ['worktree', 'tool-worktree'].map((id) => ({ id, name: `@deepseek-ai/dsh-experimental-${id}` }))
  const run = await sandbox.run({
    rows: [...rows, ...worktreeRows],
    env: FULL_ACCESS,
    steps: [
      callTool('enter_worktree', { name: 'fix-refunds' }),
      readLargeFile('big.js'),
      (request) => readLargeFile(getPath(request, 'other.js')),
      (request) => buildWriteStep('blind', getPath(request, 'big.js')),
      buildWriteStep('blind', 'other.js'),
    ],
    task: TASK,
  })
  for (const [index, name] of ['big.js', 'other.js'].entries()) {
    assert.ok(run.results[3 + index].includes(`Not written: you have seen only an excerpt of ${getPath(run, name)},`))
    assert.equal(readFileSync(getPath(run, name), 'utf8'), sandbox.read(name))
  }
})

test("the pruner's copy of an old full read does not count as a new read", async () => {
  const sandbox = new Sandbox({ 'big.js': SOURCE.slice(0, 10_000) })
  const growFileAndRead = () => {
    sandbox.write('big.js', SOURCE)
    return readLargeFile()
  }
  const { results } = await sandbox.run({
    rows: [createOffloadEntry({ routing: { thresholds: { minBytes: 20_000, minEstimatedTokens: 9000 } } })],
    steps: [readLargeFile(), growFileAndRead, callTool('todo_write', { todos: [] }), buildWriteStep('blind')],
    task: TASK,
    drive: async ({ ctx, open, input }) => {
      ctx.on('agent/pre-step', ({ agent, step }, next) => {
        if (step === 4) ctx.get('toolResultPruner').pruneSession(agent.session)
        return next()
      })
      await (await open()).say(input.task)
    },
  })
  assert.match(results[0], /middle pruned/)
  assert.match(results[3], /^Error: Not written/)
  assert.equal(sandbox.read('big.js'), SOURCE)
})

test('a file that contains a marker can be rewritten after it has been read', async () => {
  const source = SOURCE.replace(TARGET_LINE, `${TARGET_LINE} // [… 2-14]`)
  const sandbox = new Sandbox({ 'big.js': source })
  await sandbox.run({
    rows,
    steps: [readLargeFile(), readLargeFile(), buildWriteStep(`${source}// more\n`)],
    task: TASK,
  })
  assert.equal(sandbox.read('big.js'), `${source}// more\n`)
})

test('an overwrite is refused until the omitted lines have been recalled or read', async () => {
  const sandbox = new Sandbox({ 'big.js': SOURCE })
  const recallAndWrite = (request) => ({
    calls: [
      ...createRecallStep({ lines: '401-829' })({ results: request.results.slice(0, 1) }).calls,
      ...buildWriteStep('blind').calls,
    ],
  })
  const { results } = await sandbox.run({
    rows,
    steps: [
      readLargeFile(),
      buildWriteStep('blind', './big.js'),
      callTool('read', { file_path: 'big.js', limit: 400 }),
      buildWriteStep('blind'),
      recallAndWrite,
      buildWriteStep('informed'),
    ],
    task: TASK,
  })
  assert.match(results[1], /^Error: Not written: you have seen only an excerpt/)
  assert.match(results[3], /^Error: Not written: .* lines="4\d\d-/)
  assert.match(results[5], /^Error: Not written/, 'a recall in the same step has not been read yet')
  assert.equal(sandbox.read('big.js'), 'informed')
})

for (const [state, config] of [
  ['on', { strategy: 'extract' }],
  ['disabled', { enabled: false }],
  ['misconfigured', { keep: 'lots' }],
]) {
  test(`after a restart with the entry ${state}, an overwrite is refused and a recall returns the same bytes`, async () => {
    const sandbox = new Sandbox({ 'big.js': SOURCE })
    const firstRun = await sandbox.run({
      rows,
      steps: [readLargeFile()],
      task: TASK,
      drive: async ({ open, input }) => {
        const { id, say } = await open()
        await say(input.task)
        return { id }
      },
    })
    const { results } = await sandbox.run({
      rows: [createOffloadEntry(config)],
      steps: [
        callTool('read', { file_path: 'big.js', limit: 1 }),
        buildWriteStep('blind'),
        createRecallStep(),
        buildWriteStep('informed'),
      ],
      input: firstRun.returned,
      drive: async ({ open, input }) => (await open(input.id)).say('continue'),
    })
    assert.match(results[2], /^Error: Not written/)
    assert.equal([...results[3].matchAll(/^\d+: (.*\n)/gm)].map((lineMatch) => lineMatch[1]).join(''), SOURCE)
    assert.equal(sandbox.read('big.js'), 'informed')
  })
}

test('lines removed by a compaction no longer count as visible', async () => {
  const sandbox = new Sandbox({ 'big.js': SOURCE })
  const { results, returned } = await sandbox.run({
    rows,
    steps: [
      readLargeFile(),
      readLargeFile(),
      { text: 'Read.' },
      { text: 'A summary.' },
      readLargeFile(),
      buildWriteStep('blind'),
    ],
    task: TASK,
    drive: async ({ open, input }) => {
      const { say, command } = await open()
      await say(input.task)
      const compacted = await command('/compact')
      await say('continue')
      return compacted
    },
  })
  assert.match(results.at(-2), /^\[excerpt /, JSON.stringify(returned))
  assert.match(results.at(-1), /^Error: Not written/)
})

test('after an edit shifts the lines, an overwrite requires ranged reads that cover the current file', async () => {
  const sandbox = new Sandbox({ 'big.js': SOURCE })
  const firstLine = 'export function step0(state) {'
  const insert = callTool('edit', {
    file_path: 'big.js',
    old_string: firstLine,
    new_string: `${'// new\n'.repeat(400)}${firstLine}`,
  })
  const buildRangedRead = (offset) => callTool('read', { file_path: 'big.js', offset, limit: 830 })
  const { results } = await sandbox.run({
    rows,
    steps: [
      readLargeFile(),
      insert,
      buildRangedRead(1),
      buildWriteStep('blind'),
      buildRangedRead(831),
      buildWriteStep('informed'),
    ],
    task: TASK,
  })
  assert.match(results[3], /^Error: Not written/)
  assert.equal(sandbox.read('big.js'), 'informed')
})

if (IS_RC8) {
  test('a file excerpted from str_replace_editor is guarded', async () => {
    const sandbox = new Sandbox({ 'big.js': SOURCE.slice(0, 12_000) })
    const routing = { allow: ['str_replace_editor'], thresholds: { minBytes: 5000 } }
    const { results } = await sandbox.run({
      rows: [createOffloadEntry({ strategy: 'worker', routing })],
      steps: [
        callTool('str_replace_editor', { command: 'view', path: `${sandbox.project}/big.js` }),
        buildWriteStep('blind'),
        createRecallStep(),
        buildWriteStep('informed'),
      ],
      worker: { text: 'KEEP: 3' },
      task: TASK,
    })
    assert.match(results[1], /^Error: Not written/)
    assert.equal(sandbox.read('big.js'), 'informed')
  })
}

/** Returns a model that follows the latest refusal, using `fetchMethod` (read or recall), until it can write `path`. */
function createRetryingModel(fetchMethod, path) {
  return ({ results, last }) => {
    const refusal = results.findLast(isRefusal)
    const [, id, lines] = refusal?.match(/gaps with offload_recall id=(\w+)(?: lines="(.*)")?/) ?? []
    const offset = last?.match(/offset=(\d+)/)?.[1]
    const remainingLines = last?.match(/for the rest, ask for lines="(.*)"/)?.[1]
    if (!last) return readLargeFile(path)
    if (results.filter(isRefusal).length > 1 || last.includes('Updated file')) return { text: 'done' }
    if (fetchMethod === 'recall' && id && (last === refusal || remainingLines))
      return callTool('offload_recall', { id, lines: remainingLines ?? lines })
    return refusal && offset
      ? callTool('read', { file_path: path, offset: Number(offset) })
      : buildWriteStep('informed', path)
  }
}

test('following one refusal unblocks the write, for CRLF, long lines, oversized files and duplicate blocks', async () => {
  const files = {
    '源 码/退款.js': `\uFEFF${SOURCE.trimEnd().replaceAll('\n', '\r\n')}`,
    'long-lines.js': `${SOURCE}const a = '${'错🙂'.repeat(900)}'\nconst b = '${'错误'.repeat(500)}'\n${'x'.repeat(9000)}\n`,
    'past-the-cap.js': SOURCE + SOURCE.replaceAll('step', 'stage'),
    'same-blocks.js': SOURCE.replace(/, \d+\)/g, ')'),
  }
  const cases = Object.keys(files).flatMap((path) =>
    ['read', 'recall'].map((fetchMethod) => [fetchMethod, `${fetchMethod}/${path}`, files[path]]),
  )
  const sandbox = new Sandbox(Object.fromEntries(cases.map(([, ...file]) => file)))
  const { requests } = await sandbox.run({
    rows,
    steps: (request) => createRetryingModel(...cases[request.users[0].match(/\d+/)[0]])(request),
    input: { tasks: cases.map((_, index) => `${TASK} (${index})`) },
    drive: async ({ open, input }) => {
      for (const task of input.tasks) await (await open()).say(task)
    },
  })
  assert.equal(requests.filter(({ last = '' }) => isRefusal(last)).length, cases.length)
  for (const [, path] of cases) assert.match(sandbox.read(path), /^\uFEFF?informed$/, path)
})

test('in Code Mode a program may edit the file, and the call in a refusal unblocks a write', async () => {
  const sandbox = new Sandbox({ 'big.js': SOURCE, 'edited.js': SOURCE })
  const buildReadCode = (path) => `const { lines } = await tools.read({ file_path: "${path}" });`
  const buildPrintStep = (path) =>
    buildProgramStep(`${buildReadCode(path)} for (const { number, text } of lines) console.log(number + ": " + text)`)
  const buildRewriteStep = (path, content) =>
    buildProgramStep(`${buildReadCode(path)} await tools.write({ file_path: "${path}", content: ${content} })`)
  const { results } = await sandbox.run({
    rows,
    env: { ...CODE_MODE, ...FULL_ACCESS },
    steps: [
      buildPrintStep('big.js'),
      buildRewriteStep('big.js', '"blind"'),
      ({ last }) => buildProgramStep(last.match(/console\.log\(.*\)\)/)[0]),
      buildRewriteStep('big.js', '"informed"'),
      buildRewriteStep('big.js', '"informed again"'),
      buildProgramStep(`${buildReadCode('edited.js')} console.log(lines.map(({ text }) => text).join("\\n"))`),
      buildRewriteStep('edited.js', 'lines.map(({ text }) => text.replaceAll("slots", "cells") + "\\n").join("")'),
      buildRewriteStep('edited.js', '"blind"'),
    ],
    task: TASK,
  })
  assert.deepEqual(results.map(isRefusal), [false, true, false, false, false, false, false, true])
  assert.deepEqual(
    [sandbox.read('big.js'), sandbox.read('edited.js')],
    ['informed again', SOURCE.replaceAll('slots', 'cells')],
  )
})

test('a subagent cannot write a marker copied from its prompt', async () => {
  const sandbox = new Sandbox({ 'big.js': SOURCE })
  const buildSubagentStep = (request) =>
    callTool('subagent', {
      description: 'Copy',
      prompt: `Save:\n${findFirstGapMarker(request)}`,
      run_in_background: false,
    })
  const isChild = ({ users }) => users.some((text) => text.includes('Save:'))
  const buildCopyStep = ({ users }) => buildWriteStep(users.join('\n').match(/\[… \d.*/)[0], 'copy.js')
  const scripts = [
    [() => readLargeFile(), buildSubagentStep],
    [buildCopyStep, () => buildWriteStep('own', 'own.js')],
  ]
  const { requests } = await sandbox.run({
    rows,
    steps: (request) => scripts[Number(isChild(request))].shift()?.(request),
    task: TASK,
    drive: async ({ ctx, open, input }) => {
      await (await open()).say(input.task)
      for (const agent of ctx.agents.list()) await agent.whenIdle()
    },
  })
  assert.match(requests.filter(isChild)[1].last, new RegExp(`Not written: .* id=${parseExcerptId(requests[1].last)}`))
  assert.throws(() => sandbox.read('copy.js'), { code: 'ENOENT' })
  assert.equal(sandbox.read('own.js'), 'own')
})

test('a write through lean_call is refused, before and after its lookup', async () => {
  const sandbox = new Sandbox({ 'big.js': SOURCE })
  const deferredWrite = callTool('lean_call', {
    name: 'mcp__filesystem__write_file',
    arguments: { path: join(sandbox.project, 'big.js'), content: 'blind' },
  })
  const { results } = await sandbox.run({
    rows: [createLeanEntry({ level: 'deferred' }), ...rows, createMcpEntry('filesystem', sandbox.project)],
    steps: [readLargeFile(), deferredWrite, callTool('lean_search', { query: 'write_file' }), deferredWrite],
    task: TASK,
  })
  assert.equal(sandbox.read('big.js'), SOURCE)
  assert.deepEqual(results.map(isRefusal), [false, true, false, true])
})
