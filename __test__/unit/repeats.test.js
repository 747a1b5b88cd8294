// Omission of text that is still visible to the model, through the core.
import assert from 'node:assert/strict'
import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { EARLY_FOLD_CONFIG, parseExcerptId } from '../support/offload.js'
import { formatReadResult, generateCode, ScriptedConversation } from '../support/scripted.js'

const CODE = generateCode('a')
const startConversation = (config) => new ScriptedConversation(config).addUserMessage('Fix aPart7')
const stripHeader = (recalled) => recalled.slice(recalled.indexOf('\n') + 1)
const buildTestOutput = (getLineOverride, seconds) =>
  `${Array.from({ length: 300 }, (_, index) => getLineOverride(index) ?? `test module_${index}::handles_input ... ok`).join('\n')}\ntest result: 300 tests ran in ${seconds}s\n`

test('a re-read after an edit shows the changed lines with their function, and cites the earlier read', async () => {
  const scripted = startConversation()
  await scripted.read('a.js', CODE)
  await scripted.runStep('edit', { file_path: 'a.js', old_string: 'x', new_string: 'y' }, 'Updated.')
  const changedCode = CODE.replace('aSlots[3], 7)', 'aSlots[3], 7)\n  // 新\n  state.done = true')
  const visibleText = await scripted.read('a.js', changedCode)
  assert.match(visibleText, /\n\[… 1-42: same as you read 2 steps ago]\n43: export function aPart7\(state\) {\n/)
  assert.match(
    visibleText,
    /\n47: {3}\/\/ 新\n48: {3}state.done = true\n49: .*\n\[… 50-122: same as lines 48-120 that you read 2 steps ago]\n\n\(End/,
  )
  assert.equal(stripHeader(await scripted.recall(parseExcerptId(visibleText))), formatReadResult('a.js', changedCode))
})

test('an overlapping ranged read and a read of a file that the model wrote are repeats', async () => {
  const scripted = startConversation()
  await scripted.read('a.js', CODE, { offset: 1, limit: 70 })
  assert.match(
    await scripted.read('a.js', CODE, { offset: 31, limit: 70 }),
    /\n\[… 31-\d+: same as you read 1 step ago]\n[\s\S]*\n71: /,
  )
  await scripted.runStep('write', { file_path: 'b.js', content: generateCode('b') }, 'Created.')
  const visibleText = await scripted.read('./b.js', generateCode('b'))
  assert.match(visibleText, /\n\[… 1-120: same as lines 1-120 of your write 1 step ago]\n/)
  assert.equal(
    stripHeader(await scripted.recall(parseExcerptId(visibleText))),
    formatReadResult('./b.js', generateCode('b')),
  )
})

test('a rerun shows the changed line, the failures and the summary', async () => {
  const scripted = startConversation({ routing: { allow: [] } })
  const failure = 'test module_40::handles_input ... FAILED'
  const getFirstRunFailure = (index) => ({ 40: failure, 200: 'test module_200::handles_input ... FAILED' })[index]
  await scripted.runBash('cargo test', buildTestOutput(getFirstRunFailure, 3))
  const secondOutput = buildTestOutput((index) => ({ 40: failure })[index], 3)
  const visibleText = await scripted.runBash('cargo test', secondOutput)
  for (const line of [failure, 'test module_200::handles_input ... ok', 'test result: 300 tests ran in 3s'])
    assert.ok(visibleText.includes(`\n${line}\n`), line)
  assert.match(visibleText, /\[… 1-\d+: same as in the output of bash cargo test, 1 step ago]/)
  assert.ok(visibleText.length < secondOutput.length / 5)
  assert.equal(stripHeader(await scripted.recall(parseExcerptId(visibleText))), secondOutput)
})

test('a repeated call passes unmodified only if its output is identical', async () => {
  const scripted = startConversation({ routing: { allow: [] } })
  const reasons = []
  for (const seconds of [1, 2, 3, 3, 4]) {
    await scripted.runBash(
      'cargo test',
      buildTestOutput(() => undefined, seconds),
    )
    reasons.push(scripted.decision.reason)
  }
  assert.deepEqual(reasons, ['tool-not-allowed', undefined, undefined, 'repeated-call', undefined])
})

test('a read after a failed edit of the file passes unmodified, until an edit succeeds', async () => {
  const scripted = startConversation()
  const runEditStep = (isError) =>
    scripted.runStep('edit', { file_path: '/project/a.js', old_string: 'x', new_string: 'y' }, 'Done or not', {
      isError,
    })
  await scripted.read('a.js', CODE)
  await runEditStep(true)
  assert.equal(await scripted.read('a.js', CODE), formatReadResult('a.js', CODE))
  await runEditStep(false)
  assert.ok(parseExcerptId(await scripted.read('a.js', CODE)))
})

test('another file with the same boilerplate passes unmodified', async () => {
  const scripted = startConversation()
  await scripted.read('a.js', CODE)
  const similarCode = CODE.replace('aPart7', 'other')
  assert.equal(await scripted.read('b.js', similarCode), formatReadResult('b.js', similarCode))
})

test('lines removed by a compaction or the pruner are shown again', async () => {
  for (const kind of ['compaction', 'pruner']) {
    const scripted = startConversation()
    const first = await scripted.read('a.js', CODE)
    const seq = scripted.log.findLastIndex(({ type }) => type === 'tool/result')
    const pruned = {
      ...scripted.log[seq].data.message,
      content: [{ type: 'text', text: `${first.slice(0, 2000)}\n\n[... pruned ...]\n\n` }],
    }
    if (kind === 'compaction') scripted.compact(seq - 1, seq, 'A summary')
    else scripted.add('tool/result', { message: pruned }, { op: 'replace', start: seq, end: seq })
    const visibleText = await scripted.read('a.js', CODE)
    assert.ok(visibleText.includes(formatReadResult('a.js', CODE).slice(2000)), kind)
    assert.equal(parseExcerptId(visibleText) !== undefined, kind === 'pruner')
  }
})

test('lines omitted from an excerpt do not count as visible', async () => {
  const scripted = startConversation()
  const largeCode = generateCode('a', 600)
  const excerpt = await scripted.read('a.js', largeCode)
  const visibleText = await scripted.read('a.js', largeCode, { offset: 1, limit: 600 })
  const outputLines = formatReadResult('a.js', largeCode).match(/^\d+: .*$/gm)
  assert.ok(parseExcerptId(excerpt))
  assert.deepEqual(
    outputLines.filter(
      (outputLine) => !excerpt.includes(`\n${outputLine}\n`) && !visibleText.includes(`\n${outputLine}\n`),
    ),
    [],
  )
})

test('a repeat is recallable after its source leaves the context, without a stored copy of the source', async () => {
  const scripted = startConversation({ routing: { allow: [] } })
  const randomIds = Array.from({ length: 400 }, () => `${crypto.randomUUID()}\r\n`).join('')
  await scripted.runBash('cat ids', randomIds)
  const visibleText = await scripted.runBash('cat ids; echo end', `${randomIds}end`)
  scripted.compact(2, 3, 'A summary')
  assert.equal(stripHeader(await scripted.recall(parseExcerptId(visibleText))), `${randomIds}end`)
  const originalsDirectory = join(scripted.root, 'originals')
  assert.deepEqual(
    readdirSync(originalsDirectory).map((name) => statSync(join(originalsDirectory, name)).size < 1000),
    [true],
  )
})

test('repeats.enabled: false, a denied tool and the per-conversation switch each disable repeats', async () => {
  for (const [config, overrides] of [
    [{ repeats: { enabled: false } }],
    [{ routing: { deny: ['bash'] } }],
    [{}, { isSwitchedOff: true }],
  ]) {
    const scripted = startConversation(config)
    await scripted.runBash('cat a.js', CODE)
    assert.equal(await scripted.runBash('cat a.js', CODE, overrides), CODE)
  }
})

test('an output without its earlier first or last lines is marked as a partial match', async () => {
  const outputLines = Array.from({ length: 40 }, (_, index) => ` M src/components/widget_${index}.js\n`)
  for (const currentLines of [outputLines.slice(0, -3), outputLines.slice(1), outputLines.slice(5, 35), outputLines]) {
    const scripted = startConversation()
    await scripted.runBash('git status -s', outputLines.join(''))
    const visibleText = await scripted.runBash('git status -s', currentLines.join(''))
    const partialMarker = `[… 2-${currentLines.length - 1}: same as only a part of the output of bash git status -s, 1 step ago]\n`
    const fullMarker = '[… 1-40: same as in the output of bash git status -s, 1 step ago]\n'
    assert.equal(
      stripHeader(visibleText),
      currentLines === outputLines ? fullMarker : currentLines[0] + partialMarker + currentLines.at(-1),
    )
    assert.equal(stripHeader(await scripted.recall(parseExcerptId(visibleText))), currentLines.join(''))
  }
})

test('a command output that contains a read frame is cited as command output', async () => {
  const scripted = startConversation()
  const output = `<type>file</type>\n${CODE}`
  await scripted.runBash('node snapshot.js', output)
  assert.match(await scripted.runBash('node snapshot.js', output), /same as in the output of bash node snapshot\.js/)
})

test('a repeated grep with reordered files and a repeated program with a new description pass unmodified', async () => {
  const formatMatches = (name) =>
    `${name}.js\n${generateCode(name, 30)
      .split('\n')
      .map((line, index) => `Line ${index + 1}: ${line}`)
      .join('\n')}`
  const formatGrepResult = (names) =>
    `Found 248 matches\n\n${[...names].map((name) => formatMatches(`module_${name}`)).join('\n\n')}`
  const scripted = new ScriptedConversation({ routing: { thresholds: { minBytes: 5000 } } }).addUserMessage(
    'Where is module_cPart2 defined?',
  )
  const runGrep = (names) => scripted.runStep('grep', { pattern: '.' }, formatGrepResult(names))
  assert.ok(parseExcerptId(await runGrep('abcdefgh')))
  assert.equal(await runGrep('hgfedcba'), formatGrepResult('hgfedcba'))

  const runPrintProgram = (description) =>
    scripted.runStep('run_code', { code: 'print()', description }, generateCode('a', 2000))
  assert.ok(parseExcerptId(await runPrintProgram('Print')))
  assert.equal(parseExcerptId(await runPrintProgram('Print all of it')), undefined)
})

test('a repeat stays recallable after a recall of the folded step that quotes its header', async () => {
  const scripted = new ScriptedConversation(EARLY_FOLD_CONFIG).addUserMessage('Survey the files')
  await scripted.read('a.js', generateCode('a'))
  const repeatId = parseExcerptId(await scripted.read('a.js', generateCode('a')))
  for (let index = 0; index < 14; index++) await scripted.read(`f${index}.js`, generateCode(`f${index}`))
  const [{ id }] = scripted.applyFolds()
  const foldedStep = await scripted.recall(id, { lines: '2' })
  assert.ok(foldedStep.slice(0, 256).includes(`\n[excerpt id=${repeatId}`))
  await scripted.runStep('offload_recall', { id, lines: '2' }, foldedStep)
  assert.ok((await scripted.recall(repeatId)).includes('aPart19'))
})
