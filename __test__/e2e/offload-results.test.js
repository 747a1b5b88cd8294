// The text that the model receives for each kind of result, in the real harness.
import assert from 'node:assert/strict'
import { statSync } from 'node:fs'
import { test } from 'node:test'
import {
  CODE_MODE,
  createLeanEntry,
  createMcpEntry,
  createOffloadEntry,
  FULL_ACCESS,
  Sandbox,
} from '../support/harness.js'
import { callTool } from '../support/model.js'
import {
  createLineSelector,
  createRecallStep,
  createWebFetchSetup,
  listOriginals,
  parseExcerptId,
  readLargeFile,
  readLedger,
  SOURCE,
  TARGET_LINE,
  TASK,
  WORKER_CONFIG,
} from '../support/offload.js'

const buildParagraphs = (answer) =>
  Array.from(
    { length: 400 },
    (_, index) =>
      `<p>${index === 250 ? answer : `Paragraph ${index} covers an unrelated corner of the product in plain and rather wordy sentences.`}</p>`,
  ).join('')

test("a large read becomes the worker's lines, verbatim, with the frame and an outline", async () => {
  const sandbox = new Sandbox({ 'big.js': SOURCE })
  const { results, requests, stats, returned, stderr } = await sandbox.run({
    rows: [createOffloadEntry(WORKER_CONFIG)],
    steps: [readLargeFile(), createRecallStep({ lines: '2-3' })],
    worker: createLineSelector('Math.floor'),
    task: TASK,
    drive: async ({ ctx, open, input }) => {
      const values = []
      ctx.on('tools/result', (_, { value }) => void values.push(value))
      await (await open()).say(input.task)
      return values[0].lines.map(({ text }) => `${text}\n`).join('')
    },
  })
  const [excerpt, recalled] = results
  assert.match(
    excerpt,
    /^\[excerpt id=\w{20} shows \d+% of \d+ KB.*offload_recall]\n<path>.*big.js<\/path>\n<type>file/,
  )
  assert.match(excerpt, /\n\n\(End of file - total 829 lines\)\n<\/content>$/)
  assert.ok(excerpt.includes(`\n421: export function computeRefund(order) {\n422: ${TARGET_LINE}\n`))
  assert.match(excerpt, /\n\[… 1-\d+: step0 1, step1 15, /)
  for (const [, number, text] of excerpt.matchAll(/^(\d+): (.*)$/gm)) assert.equal(text, SOURCE.split('\n')[number - 1])
  assert.ok(excerpt.length < SOURCE.length / 4)
  assert.ok(recalled.includes(`\n2: ${SOURCE.split('\n')[1]}\n3: ${SOURCE.split('\n')[2]}\n[… 4-829]`))
  assert.equal(returned, SOURCE, 'the canonical value is unmodified')
  assert.equal(stderr, '')

  for (const [index, { tools, messages }] of requests.slice(1).entries()) {
    const previousRequest = requests[index]
    assert.deepEqual(
      [tools, messages.slice(0, previousRequest.messages.length)],
      [previousRequest.tools, previousRequest.messages],
    )
  }

  const { runtime, derived } = stats
  assert.deepEqual(
    [runtime.started, runtime.completed, runtime.recalls, runtime.outputBytes],
    [1, 1, 1, Buffer.byteLength(excerpt)],
  )
  const overheadTokens = runtime.workerInputTokens + runtime.workerOutputTokens + runtime.recalledTokens
  assert.ok(runtime.workerInputTokens > 5000 && runtime.recalledTokens > 0)
  assert.equal(derived.estimatedTokensSaved, derived.grossTokensSaved - overheadTokens)

  const ledger = readLedger(sandbox)
  assert.deepEqual(
    ledger.map(({ event }) => event).filter((event) => event.startsWith('offload.')),
    [
      'offload.plugin_ready',
      'offload.started',
      'offload.worker_usage',
      'offload.completed',
      'offload.recalled',
      'offload.skipped',
    ],
  )
  assert.equal(ledger.filter(({ event }) => event === 'model.request').length, requests.length)
  assert.doesNotMatch(JSON.stringify(ledger), /Refund|big\.js|slots/)
  if (process.platform !== 'win32') assert.equal(statSync(listOriginals(sandbox)[0]).mode & 0o777, 0o600)
})

test('a grep with over 250 matches keeps its count, and every match can be recalled', async () => {
  const sandbox = new Sandbox({
    'a.txt': Array.from({ length: 3000 }, (_, index) => `needle ${index + 1} ${'padding '.repeat(14)}`).join('\n'),
  })
  const { results } = await sandbox.run({
    rows: [createOffloadEntry(WORKER_CONFIG)],
    steps: [
      callTool('grep', { pattern: 'needle' }),
      createRecallStep({ pattern: 'needle 2999 ' }),
      ({ results }) =>
        callTool('offload_recall', {
          id: parseExcerptId(results[0]),
          lines: results[0].match(/(\d+-\d+): the rest/)[1],
        }),
    ],
    worker: createLineSelector('needle 200 '),
    task: 'Find needle 200',
  })
  assert.match(
    results[0],
    /^\[excerpt .*\nFound 250 of 3000 matches\n\na.txt\n\[… 4-202: \(199\) 1,2,.*\nLine 200: needle 200 /,
  )
  assert.doesNotMatch(results[0], /could not be saved/)
  assert.match(results[0], /past the tool's own cap; a.txt \(2750\)]$/)
  assert.match(results[1], /: 1 matching][\s\S]*\nLine 2999: needle 2999 /)
  assert.match(results[2], /for the rest[\s\S]*\na.txt\nLine 251: needle 251 /)
})

test('a web page is shrunk without a worker, even if it exceeds the truncation limit of the harness', async () => {
  const sandbox = new Sandbox()
  const { provider, patch } = createWebFetchSetup(sandbox)
  const answer = 'Refunds are paid within eleven working days.'
  const { results, workers } = await sandbox.run({
    rows: [createOffloadEntry(), provider],
    patch,
    pages: { '/help': `<h1>Help</h1>${buildParagraphs('Filler.')}<h2>Money</h2>${buildParagraphs(answer)}` },
    steps: [callTool('web_fetch', { url: 'https://example.test/help' }), createRecallStep({ query: 'Paragraph 399' })],
    task: 'Within how many days are refunds paid?',
  })
  assert.match(
    results[0],
    /^\[excerpt .* of 7\d KB.*\nFetched https:\/\/example.test\/help \(HTTP 200\)\n\n(.*untrusted.*\n\n)?# Help\n/,
  )
  assert.ok(results[0].includes(answer) && results[0].includes('## Money'))
  assert.match(results[1], /Paragraph 399 covers/)
  assert.equal(workers.length, 0)
})

test('an MCP result is shrunk only when allowed, also through lean_call, and never with an image', async () => {
  const records = Array.from({ length: 360 }, (_, index) => ({
    id: 7000 + index,
    name: `item-${index}`,
    note: 'plain text '.repeat(8),
  }))
  const sandbox = new Sandbox({ 'a.json': JSON.stringify(records), 'b.json': JSON.stringify(records.toReversed()) })
  const name = 'mcp__filesystem__read_text_file'
  const imageTool = 'mcp__everything__get-tiny-image'
  const servers = [createMcpEntry('filesystem', sandbox.project), createMcpEntry('everything')]
  const task = 'What is the name of 7333?'
  const read = callTool(name, { path: `${sandbox.project}/a.json` })

  const defaultRun = await sandbox.run({ rows: [...servers, createOffloadEntry()], steps: [read], task })
  assert.equal(parseExcerptId(defaultRun.results[0]), undefined)
  assert.deepEqual(defaultRun.stats.runtime.reasons, { 'tool-not-allowed': 1 })

  const deferredRead = callTool('lean_call', { name, arguments: { path: `${sandbox.project}/b.json` } })
  const allowedRun = await sandbox.run({
    rows: [
      ...servers,
      createLeanEntry({ level: 'deferred' }),
      createOffloadEntry({ routing: { allow: ['mcp__*'], thresholds: { minBytes: 10 } } }),
    ],
    steps: [
      callTool('lean_search', { names: [name, imageTool] }),
      read,
      deferredRead,
      deferredRead,
      callTool('lean_call', { name: imageTool, arguments: {} }),
    ],
    task,
  })
  for (const excerpt of allowedRun.results.slice(1, 3)) {
    assert.ok(parseExcerptId(excerpt) && excerpt.includes(JSON.stringify(records[333])), excerpt)
  }
  assert.equal(parseExcerptId(allowedRun.results[3]), undefined)
  assert.deepEqual(allowedRun.stats.runtime.reasons, { recall: 1, 'repeated-call': 1, 'non-text-result': 1 })
  assert.equal(allowedRun.stats.runtime.tools[name], 3)
  const { lean } = allowedRun.stats
  assert.ok(lean.lookups === 1 && lean.schemaTokensAfter < lean.schemaTokensBefore)
  assert.ok(readLedger(sandbox).some(({ event }) => event === 'lean.lookup'))
})

test('an excerpt of a shell log keeps the error line and ends with the exit code', async () => {
  const log = Array.from({ length: 1500 }, (_, index) =>
    index === 700 ? 'error: linker `cc` not found' : `Compiling crate${index} v1.0.${index}`,
  )
  const sandbox = new Sandbox({ 'build.txt': log.join('\n') })
  const { results } = await sandbox.run({
    rows: [createOffloadEntry()],
    steps: [callTool('bash', { command: 'cat build.txt; exit 127', description: 'Build' })],
    env: FULL_ACCESS,
    task: 'Why does the build fail?',
  })
  assert.match(results[0], /^\[excerpt [\s\S]*\nerror: linker `cc` not found\n[\s\S]*\n\[exit code: 127]$/)
})

test('each exempt result passes unmodified and records its reason', async () => {
  const sandbox = new Sandbox({
    'big.js': SOURCE,
    'docs/SKILL.md': SOURCE,
    'dsh-spill-a/x.txt': SOURCE,
    'small.js': 'a',
  })
  const { results, stats } = await sandbox.run({
    rows: [createOffloadEntry({ repeats: { enabled: false } })],
    steps: [
      readLargeFile(),
      readLargeFile('./big.js'),
      callTool('read', { file_path: 'big.js', offset: 1 }),
      ...['docs/SKILL.md', 'dsh-spill-a/x.txt', 'small.js', 'absent.js'].map(readLargeFile),
      createRecallStep(),
    ],
    task: TASK,
  })
  assert.deepEqual(
    results.map((result) => parseExcerptId(result) !== undefined),
    [true, ...Array(7).fill(false)],
  )
  assert.deepEqual(stats.runtime.reasons, {
    'repeated-call': 1,
    'windowed-read': 1,
    'instruction-file': 1,
    'spill-file': 1,
    'below-threshold': 1,
    'tool-error': 1,
    recall: 1,
  })
  assert.equal(stats.runtime.recalls, 3, 'the repeated call and the ranged read count against the saving')
})

test('a subagent gets excerpts but no worker, and an agent without the recall tool gets the original', async () => {
  const isSubagentRequest = ({ users }) => users.some((text) => text.includes('Brief:'))
  const delegate = callTool('subagent', { description: 'Read', prompt: `Brief: ${TASK}`, run_in_background: false })
  const { requests, workers, stats } = await new Sandbox({ 'big.js': SOURCE }).run({
    rows: [createOffloadEntry(WORKER_CONFIG)],
    steps: (request) => {
      if (request.last) return undefined
      return request.users.includes('Delegate it') ? delegate : readLargeFile()
    },
    drive: async ({ ctx, open }) => {
      await (await open()).say('Delegate it')
      for (const agent of ctx.agents.list()) await agent.whenIdle()
      const restrictedConversation = await open()
      restrictedConversation.agent.ctx.tools.restrict({ deny: ['offload_recall'] })
      await restrictedConversation.say('Why does computeRefund round down?')
    },
  })
  assert.ok(parseExcerptId(requests.findLast((request) => isSubagentRequest(request) && request.last).last))
  assert.deepEqual([workers, stats.runtime.reasons['no-recall-tool']], [[], 1])
})

test('in Code Mode a program receives full values, and its output is shrunk with a Code Mode recall hint', async () => {
  const buildProgramStep = (code) => callTool('run_code', { code, description: 'Run' })
  const read = '(await tools.read({ file_path: "big.js" })).lines'
  const sandbox = new Sandbox({ 'big.js': SOURCE })
  const { results } = await sandbox.run({
    rows: [createOffloadEntry()],
    env: { ...CODE_MODE, ...FULL_ACCESS },
    steps: [
      buildProgramStep(`console.log(${read}.length)`),
      buildProgramStep(`console.log(${read}.map(({ text }) => text).join('\\n'))`),
      buildProgramStep('await tools.write({ file_path: "big.js", content: "blind" })'),
      ({ results }) =>
        buildProgramStep(`console.log(await tools.offload_recall({ id: '${parseExcerptId(results[1])}' }))`),
      buildProgramStep('await tools.write({ file_path: "big.js", content: "informed" })'),
    ],
    task: TASK,
  })
  assert.match(results[0], /829/)
  assert.match(results[1], /^\[excerpt .*a program's tools\.offload_recall\({ id, lines }\)]\n/)
  assert.match(results[2], /Not written/)
  assert.ok(results[3].includes(SOURCE.trimEnd()))
  assert.equal(sandbox.read('big.js'), 'informed')
})

test("an inner listener's content and contexts are respected, and its redaction reaches the store", async () => {
  const sandbox = new Sandbox({ 'big.js': SOURCE, 'a.txt': `needle refundShare ${'pad '.repeat(30)}\n`.repeat(400) })
  // The listener registers late, so that it runs inside the plugin's listener.
  const drive = async ({ ctx, open, input }) => {
    ctx.on('tools/post-execute', async (_, result, next) => ({
      ...(await next()),
      content: [{ type: 'text', text: result.content[0].text.replaceAll('refundShare', 'REDACTED') }],
      additionalContexts: [
        {
          id: crypto.randomUUID(),
          role: 'user',
          content: [{ type: 'text', text: 'inner context' }],
          source: { kind: 'other-plugin' },
        },
      ],
    }))
    await (await open()).say(input.task)
  }
  const steps = [readLargeFile(), callTool('grep', { pattern: 'needle' })]
  const { results, requests } = await sandbox.run({
    rows: [createOffloadEntry({ strategy: 'extract' })],
    steps,
    drive,
    task: TASK,
  })
  assert.ok(results.every((result) => parseExcerptId(result) && result.includes('REDACTED')))
  assert.ok(requests[1].users.includes('inner context'))
  for (const result of results) {
    const recall = callTool('offload_recall', { id: parseExcerptId(result), pattern: 'refundShare' })
    assert.match((await sandbox.run({ rows: [createOffloadEntry()], steps: [recall] })).results[0], /: 0 matching]/)
  }
})

test('a confirmation message does not replace the task, and a result without a task passes unmodified', async () => {
  const sandbox = new Sandbox({ 'big.js': SOURCE })
  const silentRead = callTool('read', { file_path: 'big.js' })
  const { workers, stats } = await sandbox.run({
    rows: [createOffloadEntry({ workers: { default: { model: 'small' } } })],
    steps: [{ text: 'Shall I?' }, silentRead, { text: 'ok' }, silentRead],
    worker: createLineSelector('Math.floor'),
    task: TASK,
    drive: async ({ open, input }) => {
      const conversation = await open()
      await conversation.say(input.task)
      await conversation.say('Yes, that makes sense, go for it')
      await (await open()).say('go ahead')
    },
  })
  assert.deepEqual(
    workers.map(({ users }) => users[0].split('\n')[1]),
    [TASK],
  )
  assert.deepEqual(stats.runtime.reasons, { 'no-task': 1 })
})

test('/offload prints the metrics, and its per-conversation switch persists across a restart and a branch', async () => {
  const sandbox = new Sandbox({ 'big.js': SOURCE, 'two.js': SOURCE, 'three.js': SOURCE })
  const rows = [createOffloadEntry({ strategy: 'extract' })]
  const firstRun = await sandbox.run({
    rows,
    steps: [readLargeFile(), { text: 'ok' }, readLargeFile('two.js')],
    task: TASK,
    drive: async ({ open, input }) => {
      const { id, say, command, branch } = await open()
      await say(input.task)
      await command('/offload off')
      await (await branch()).say('continue')
      return { id, wrong: await command('/offload maybe') }
    },
  })
  assert.deepEqual(
    firstRun.results.map((result) => parseExcerptId(result) !== undefined),
    [true, false],
  )
  assert.match(JSON.stringify(firstRun.returned.wrong), /error.*maybe.* is not an option/)
  const secondRun = await sandbox.run({
    rows,
    steps: [readLargeFile('two.js'), { text: 'ok' }, readLargeFile('three.js')],
    input: firstRun.returned,
    drive: async ({ open, input }) => {
      const { say, command } = await open(input.id)
      await say('continue')
      const statusReply = await command('/offload')
      await command('/offload on')
      await say('continue')
      return statusReply
    },
  })
  assert.deepEqual(
    secondRun.results.map((result) => parseExcerptId(result) !== undefined),
    [true, false, true],
  )
  assert.match(
    JSON.stringify(secondRun.returned),
    /1 result shrunk.*Left whole \(switched off: 1\).*are off for this conversation/,
  )
})

test("a subagent's task is its prompt, excluding the text that the harness adds", async () => {
  const prompt = 'Here is your brief.\nRewrite big.js in TypeScript'
  const isChild = ({ users }) => users.some((text) => text.includes(prompt))
  const scripts = [[callTool('subagent', { description: 'Port', prompt, run_in_background: false })], [readLargeFile()]]
  const { stats } = await new Sandbox({ 'big.js': SOURCE }).run({
    rows: [createOffloadEntry()],
    steps: (request) => scripts[Number(isChild(request))].shift(),
    drive: async ({ ctx, open }) => {
      await (await open()).say('Delegate it')
      for (const agent of ctx.agents.list()) await agent.whenIdle()
    },
  })
  assert.equal(stats.runtime.reasons['needs-whole-text'], 1)
})
