// The guard refuses writes that would lose omitted text, and allows safe writes. Through the core, on real files.
import assert from 'node:assert/strict'
import { linkSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { Sandbox } from '../support/harness.js'
import { EARLY_FOLD_CONFIG, parseExcerptId, SOURCE, TASK } from '../support/offload.js'
import { formatReadResult, generateCode, ScriptedConversation } from '../support/scripted.js'

const sandbox = new Sandbox()
const buildPatchArguments = (...lines) => ({ input: ['*** Begin Patch', ...lines, '*** End Patch'].join('\n') })
const buildWriteCall = (path) => ['write', { file_path: path, content: 'new' }]
const buildBashCall = (command) => ['bash', { command }]
const OVERWRITE_CALL = buildWriteCall('big.js')

/** Returns a conversation that has read `source` as an excerpt of `big.js`, with the excerpt, its id and one marker. */
async function createExcerptedConversation(source = SOURCE) {
  sandbox.write('big.js', source)
  sandbox.write('sub/big.js', 'another file')
  const scripted = new ScriptedConversation({}, { cwd: sandbox.project }).addUserMessage(TASK)
  const excerpt = await scripted.read('big.js', source)
  return { scripted, excerpt, id: parseExcerptId(excerpt), marker: excerpt.match(/^\[… \d+-\d+.*]$/m)[0] }
}

test('each way of overwriting an excerpted file is refused, with the recall call in the message', async () => {
  const { scripted, id } = await createExcerptedConversation()
  symlinkSync('big.js', join(sandbox.project, 'soft.js'))
  linkSync(join(sandbox.project, 'big.js'), join(sandbox.project, 'hard.js'))
  const commands = [
    'echo x > big.js',
    'cat > ./big.js <<EOF\nx\nEOF',
    'cd sub && : >../big.js',
    'make | tee big.js',
    'echo > soft.js',
    'truncate -s 0 big.js',
    'cp /dev/null big.js',
    'echo x | dd of=big.js',
    `python3 -c "open('big.js', 'w').write('x')"`,
    `python3.12 - <<'EOF'\nfrom pathlib import Path\np = Path("big.js")\np.write_text("x")\nEOF`,
    `node -e "require('fs').writeFileSync('big.js', 'x')"`,
  ]
  const calls = [
    OVERWRITE_CALL,
    ['write', { file_path: 'hard.js', content: '' }],
    ['str_replace_editor', { command: 'create', path: join(sandbox.project, 'big.js'), file_text: 'x' }],
    ['apply_patch', buildPatchArguments('*** Add File: big.js', '+x')],
    ['apply_patch', buildPatchArguments('*** Update File: sub/big.js', '*** Move to: big.js', '@@', '+x')],
    ['mcp__files__write_file', { path: join(sandbox.project, 'big.js'), content: 'x' }],
    ['mcp__ide__create_text_file', { relative_path: 'big.js', content: 'x' }],
    ['mcp__desktop__start_process', { command: 'echo x > big.js' }],
    ['run_code', { code: `const fs = await import('node:fs'); const file = 'big.js'; fs.writeFileSync(file, 'x')` }],
    ['bash', { command: 'echo x > ../big.js', workdir: 'sub' }],
    ['pwsh', { command: "'x' | Set-Content -Path big.js -Encoding utf8" }],
    ...commands.map((command) => ['bash', { command }]),
  ]
  for (const call of calls)
    assert.match(
      (await scripted.getRefusal(...call)) ?? '',
      new RegExp(`^Not written: .*offload_recall id=${id}`),
      JSON.stringify(call),
    )
})

test('writing a marker is refused for every tool', async () => {
  const { scripted, excerpt, marker } = await createExcerptedConversation()
  for (const text of [marker, marker.replace('…', '...'), excerpt.split('\n')[0]]) {
    const calls = [
      ['write', { file_path: 'new.js', content: `a\n${text}\n` }],
      ['edit', { file_path: 'big.js', old_string: 'a', new_string: `// ${text}` }],
      ['apply_patch', buildPatchArguments('*** Update File: sub/big.js', '@@', `+${text}`)],
      ['bash', { command: `cat >> new.js <<'EOF'\n${text}\nEOF` }],
      ['bash', { command: `python3 -c "open('new.js', 'a').write('${text}')"` }],
      ['run_code', { code: `fs.writeFileSync('new.js', ${JSON.stringify(`a\n${text}`)})` }],
      ['notebook_edit', { notebook_path: 'a.ipynb', new_source: text }],
      ['mcp__git__push_files', { files: [{ name: 'new.js', body: text }] }],
      ['mcp__files__edit_file', { path: 'new.js', edits: [{ oldText: 'a', newText: text }] }],
    ]
    for (const call of calls)
      assert.match((await scripted.getRefusal(...call)) ?? '', /would replace the real text/, JSON.stringify(call))
  }
})

test('appends, edits, searches and writes to other files are allowed', async () => {
  const { scripted, marker } = await createExcerptedConversation()
  const commands = [
    'echo x >> big.js',
    'make | tee -a big.js',
    'wc -l < big.js > count',
    `grep -F '${marker}' big.js 2>&1`,
    'cd sub; echo x > big.js',
    'sed -i s/a/b/ big.js',
    `python3 - <<EOF\ntext = open('big.js').read()\nopen('big.js', 'w').write(text.replace('a', 'b'))\nEOF`,
    `python3 -c "open('big.js', 'a').write('x')"`,
    `grep -rF '${marker}' . | sort`,
    'cat > notes <<EOF\necho > big.js\nEOF',
  ]
  const calls = [
    ['write', { file_path: 'sub/big.js', content: 'x' }],
    ['write', { file_path: 'notes.md', content: 'Markers look like [… 9000-9001].' }],
    ['edit', { file_path: 'big.js', old_string: 'a', new_string: 'b' }],
    ['apply_patch', buildPatchArguments('*** Update File: big.js', '@@', '-a', '+b')],
    ['subagent', { prompt: `Look at ${marker} of big.js` }],
    ['run_code', { code: `await tools.subagent({ prompt: "Read ${marker} of big.js, and write a test" })` }],
    ['grep', { pattern: marker, path: 'big.js' }],
    ['mcp__git__search_code', { query: marker }],
    ['mcp__files__write_file', { path: 'big.js', content: 'x', mode: 'append' }],
    ['pwsh', { command: "'x' | Out-File big.js -Append" }],
    ...commands.map((command) => ['bash', { command }]),
  ]
  for (const call of calls) assert.equal(await scripted.getRefusal(...call), undefined, JSON.stringify(call))
})

test('a file that already contains a marker can be edited, and copied after it is read', async () => {
  const { scripted, marker } = await createExcerptedConversation()
  const notes = `Gaps look like\n${marker}\n`
  sandbox.write('notes.md', notes)
  assert.equal(await scripted.getRefusal('write', { file_path: 'notes.md', content: `${notes}More.` }), undefined)
  assert.ok(await scripted.getRefusal('write', { file_path: 'copy.md', content: notes }))
  await scripted.read('notes.md', notes)
  assert.equal(await scripted.getRefusal('write', { file_path: 'copy.md', content: notes }), undefined)
})

test("recalling the ranges in a refusal unblocks the write, and the model's edits count as visible", async () => {
  const { scripted, id } = await createExcerptedConversation()
  const lines = (await scripted.getRefusal(...OVERWRITE_CALL)).match(/lines="(.*)"/)?.[1]
  await scripted.runStep('offload_recall', { id, lines }, await scripted.recall(id, lines && { lines }))
  await scripted.runStep('edit', { file_path: 'big.js', old_string: 'floor', new_string: 'round' }, 'Updated.')
  sandbox.write('big.js', SOURCE.replace('floor', 'round'))
  assert.equal(await scripted.getRefusal(...OVERWRITE_CALL), undefined)
  sandbox.write('big.js', `${SOURCE}export const added = 1\n`)
  assert.match(await scripted.getRefusal(...OVERWRITE_CALL), /offset=830/)
})

test('an omitted line does not count as visible because an identical line is visible', async () => {
  const { scripted } = await createExcerptedConversation(
    `export function computeRefund() {}\n${'function repeat() {\n  call(0, 0, 0, 0)\n}\n'.repeat(600)}`,
  )
  assert.match(await scripted.getRefusal(...OVERWRITE_CALL), /^Not written/)
})

test('a file re-read as a repeat can be overwritten only while the first read is in the context', async () => {
  const code = generateCode('a')
  sandbox.write('a.js', code)
  const scripted = new ScriptedConversation({}, { cwd: sandbox.project }).addUserMessage(TASK)
  await scripted.read('a.js', code)
  assert.ok(parseExcerptId(await scripted.read('a.js', code)))
  assert.equal(await scripted.getRefusal('write', { file_path: 'a.js', content: '' }), undefined)
  scripted.compact(2, 3, 'A summary')
  assert.match(await scripted.getRefusal('write', { file_path: 'a.js', content: '' }), /cannot see all of/)
})

test('a program may write back a file that it has read, but not discard the content', async () => {
  const { scripted } = await createExcerptedConversation()
  const getRefusalReason = async (content) => {
    const id = scripted.addReply('run_code', { code: '' })
    scripted.add('tool/code-dispatch', { name: 'read', arguments: { file_path: 'big.js' } })
    const refusal = await scripted.conversation.checkWrite(
      JSON.stringify({ tool: 'write', arguments: { file_path: 'big.js', content } }),
      true,
      scripted.originals,
    )
    scripted.addResult(id, '')
    return refusal?.reason
  }
  const reasons = [await getRefusalReason(`// A licence\n${SOURCE}`), await getRefusalReason('x')]
  assert.deepEqual(reasons, [undefined, 'unseen-lines'])
})

test('a command may overwrite the log file that it generated', async () => {
  const log = Array.from({ length: 900 }, (_, index) =>
    index === 400 ? 'error: no linker' : `Compiling crate${index} v1.0.${index}`,
  ).join('\n')
  sandbox.write('out.log', log)
  const scripted = new ScriptedConversation({}, { cwd: sandbox.project }).addUserMessage('Why does the build fail?')
  await scripted.runBash('make > out.log', '')
  assert.ok(parseExcerptId(await scripted.runStep('read', { file_path: 'out.log' }, formatReadResult('out.log', log))))
  assert.equal(await scripted.getRefusal('bash', { command: 'make all > out.log 2>&1' }), undefined)
  assert.match(await scripted.getRefusal('bash', { command: 'echo > out.log' }), /^Not written/)
})

test('any program may regenerate an output file, including through tee or a command group', async () => {
  for (const command of ['make 2>&1 | tee out.js', '(cd sub; make) > out.js', '{ echo start; make; } > out.js']) {
    sandbox.write('out.js', SOURCE)
    const scripted = new ScriptedConversation({}, { cwd: sandbox.project }).addUserMessage(TASK)
    await scripted.runBash(command, '')
    assert.ok(parseExcerptId(await scripted.read('out.js', SOURCE)))
    for (const rerunCommand of [command, 'ninja > out.js'])
      assert.equal(await scripted.getRefusal(...buildBashCall(rerunCommand)), undefined)
    assert.match(await scripted.getRefusal(...buildBashCall('echo x | tee out.js')), /^Not written/)
  }
})

test('a file stays guarded under its new name, and the recall still unblocks it', async () => {
  const moves = [
    [buildBashCall('mv big.js new.js'), 'new.js'],
    [buildBashCall('mkdir lib && git mv big.js lib'), 'lib/big.js'],
    [buildBashCall('mv big.js lib/; mv lib app'), 'app/big.js'],
    [buildBashCall('mv big.js big.bak; mv big.bak big.js; '.repeat(40)), 'big.js'],
    [['mcp__files__move_file', { source: 'big.js', destination: 'new.js' }], 'new.js'],
    [['apply_patch', buildPatchArguments('*** Update File: big.js', '*** Move to: new.js')], 'new.js'],
  ]
  for (const [move, path] of moves) {
    const { scripted, id } = await createExcerptedConversation()
    await scripted.runStep(...move, '')
    sandbox.write(path, SOURCE)
    assert.match(
      (await scripted.getRefusal(...buildWriteCall(path))) ?? '',
      new RegExp(`id=${id}`),
      JSON.stringify(move),
    )
    await scripted.runStep('offload_recall', { id }, await scripted.recall(id))
    assert.equal(await scripted.getRefusal(...buildWriteCall(path)), undefined)
  }
})

test('a draft or another file may not be moved over the file, but a backup or a filtered copy may', async () => {
  const { scripted } = await createExcerptedConversation()
  sandbox.write('draft.js', 'new')
  sandbox.write('big.bak', 'an older text')
  await scripted.runStep(...buildWriteCall('draft.js'), 'Created.')
  await scripted.runBash('cp big.js big.bak', '')
  const destructiveCommands = [
    'mv draft.js big.js',
    'cd sub; cp -f ../draft.js ../big.js',
    'cat > t <<EOF\nx\nEOF\nmv t ./big.js',
  ]
  for (const command of [...destructiveCommands, 'cp sub/big.js .', 'mv big.js b.js; echo x > b.js'])
    assert.match((await scripted.getRefusal(...buildBashCall(command))) ?? '', /^Not written/, command)
  const safeCommands = [
    'cp big.bak big.js',
    'node convert.js && mv converted.js big.js',
    'cp big.js big.tmp; make; mv big.tmp big.js',
    'sed s/a/b/ big.js > t && mv t big.js',
    'cat < big.js > t && mv t big.js',
    'echo // licence > t; cat big.js >> t; mv t big.js',
    '{ echo // licence; cat big.js; } > t && mv t big.js',
    'mv big.js old.js && echo x > big.js',
  ]
  for (const command of safeCommands)
    assert.equal(await scripted.getRefusal(...buildBashCall(command)), undefined, command)
  await scripted.runBash('cp big.bak big.js', '')
  assert.match(await scripted.getRefusal(...buildBashCall('make > big.js')), /^Not written/)
})

test('text written by a heredoc, an append or replace_all counts as visible', async () => {
  const buildHeredocCall = (redirect, text) => buildBashCall(`cat ${redirect} big.js <<'EOF'\n${text}EOF`)
  const { scripted, id } = await createExcerptedConversation()
  await scripted.runStep('offload_recall', { id }, await scripted.recall(id))
  let text = SOURCE
  for (const [change, getChangedText] of [
    [
      ['edit', { file_path: 'big.js', old_string: 'slots', new_string: 'cells' }],
      () => text.replaceAll('slots', 'cells'),
    ],
    [buildHeredocCall('>>', 'one\ntwo\n'), () => `${text}one\ntwo\n`],
    [
      ['mcp__files__edit_file', { path: 'big.js', edits: [{ oldText: 'one', newText: 'uno' }] }],
      () => text.replace('one', 'uno'),
    ],
    [buildHeredocCall('>', generateCode('own', 600)), () => generateCode('own', 600)],
  ]) {
    await scripted.runStep(...change, '')
    text = getChangedText()
    sandbox.write('big.js', text)
    assert.equal(await scripted.getRefusal(...OVERWRITE_CALL), undefined, change[0])
  }
  assert.ok(parseExcerptId(await scripted.read('big.js', text)))
  assert.equal(await scripted.getRefusal(...OVERWRITE_CALL), undefined)
})

test('replace_all does not make the omitted lines that it changes visible', async () => {
  const { scripted } = await createExcerptedConversation()
  await scripted.runStep(
    'edit',
    { file_path: 'big.js', old_string: 'state', new_string: 'memo', replace_all: true },
    '',
  )
  sandbox.write('big.js', SOURCE.replaceAll('state', 'memo'))
  assert.match(await scripted.getRefusal(...OVERWRITE_CALL), /^Not written/)
})

test('a refusal suggests a recall only while the store has the missing lines', async () => {
  const { scripted, id } = await createExcerptedConversation()
  sandbox.write('big.js', SOURCE.replaceAll(', 7)', ', 70)'))
  assert.match(
    await scripted.getRefusal(...OVERWRITE_CALL),
    /offset=\d+ to its end; offload_recall id=\w+ does not have all/,
  )
  sandbox.write('big.js', SOURCE)
  rmSync(join(scripted.root, 'originals', id))
  assert.doesNotMatch(await scripted.getRefusal(...OVERWRITE_CALL), /offload_recall/)
})

test('one recall unblocks both of two files with the same text', async () => {
  const scripted = new ScriptedConversation(
    { routing: { allow: ['mcp__*'] } },
    { cwd: sandbox.project },
  ).addUserMessage(TASK)
  sandbox.write('big.js', SOURCE)
  const id = parseExcerptId(await scripted.runStep('mcp__files__read_file', { path: 'big.js' }, SOURCE))
  scripted.compact(2, 3, 'A summary')
  assert.equal(parseExcerptId(await scripted.runStep('mcp__files__read_file', { path: 'twin.js' }, SOURCE)), id)
  assert.match(await scripted.getRefusal(...OVERWRITE_CALL), new RegExp(`id=${id}\\.$`))
  await scripted.runStep('offload_recall', { id }, await scripted.recall(id))
  assert.equal(await scripted.getRefusal(...OVERWRITE_CALL), undefined)
})

test('the working directory of a persistent shell is tracked across calls', async () => {
  const { scripted } = await createExcerptedConversation()
  const shell = { name: 'bash', parameters: { properties: { command: {} } } }
  scripted.add('request/header', { header: { tools: [shell] } })
  await scripted.runBash('cd sub', '')
  assert.equal(await scripted.getRefusal(...buildBashCall('echo x > big.js')), undefined)
  assert.match(await scripted.getRefusal(...buildBashCall('echo x > ../big.js')), /^Not written/)
})

test('a file that a command printed is guarded, also under a glob or in a loop', async () => {
  const output = SOURCE + SOURCE.replaceAll('step', 'stage')
  sandbox.write('big.js', SOURCE)
  sandbox.write('sub/big.js', 'another file')
  for (const command of ['cat *.js', 'for f in a.js big.js; do echo $f; cat "$f"; done', 'awk 1 a.js big.js']) {
    const scripted = new ScriptedConversation({}, { cwd: sandbox.project }).addUserMessage(TASK)
    const id = parseExcerptId(await scripted.runBash(command, output))
    assert.match(
      (await scripted.getRefusal(...buildBashCall('echo x > big.js'))) ?? '',
      new RegExp(`id=${id}`),
      command,
    )
    assert.equal(await scripted.getRefusal(...buildBashCall('echo x > sub/big.js')), undefined)
  }
})

test('a file printed with line numbers counts as visible', async () => {
  const { scripted } = await createExcerptedConversation()
  const numberedLines = SOURCE.match(/.*\n/g).map((line, index) => `${String(index + 1).padStart(6)}\t${line}`)
  await scripted.runBash('cat -n big.js', numberedLines.join(''))
  assert.equal(await scripted.getRefusal(...OVERWRITE_CALL), undefined)
})

test('a file that a heredoc wrote is guarded once that step is folded', async () => {
  const scripted = new ScriptedConversation(EARLY_FOLD_CONFIG, { cwd: sandbox.project }).addUserMessage(TASK)
  sandbox.write('big.js', SOURCE)
  sandbox.write('flag', 'on\n')
  await scripted.runBash(`echo on > flag; cat > big.js <<'EOF'\n${SOURCE}EOF`, '')
  for (let step = 0; step < 30 && scripted.applyFolds().length === 0; step++)
    await scripted.runBash('ls', generateCode(`f${step}`, 12))
  assert.match(await scripted.getRefusal(...OVERWRITE_CALL), /cannot see all of/)
  assert.equal(await scripted.getRefusal(...buildBashCall('echo off > flag')), undefined)
})
