// A conversation without a harness. It writes the events that a harness would, and passes each result to the real core.
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { resolveConfig } from '../../dist/config/offload.js'
import { RECALL_SCHEMA } from '../../dist/offload/recall-tool.js'
import { native, toJson } from '../../index.js'
import { toJsonLines } from './ledger.js'

const tempDirectory = mkdtempSync(join(tmpdir(), 'dsh-offload-'))
process.once('exit', () => rmSync(tempDirectory, { recursive: true, force: true }))

const toTextBlocks = (text) => (text ? [{ type: 'text', text }] : [])
const serializeEvents = (events) => Buffer.from(toJsonLines(events))

/** Returns the result of `read` for `limit` lines of `text`, starting at line `offset`. */
export function formatReadResult(path, text, { offset = 1, limit = Infinity } = {}) {
  const allLines = text.replace(/\n$/, '').split('\n')
  const numberedLines = allLines.map((line, index) => `${index + 1}: ${line}\n`).slice(offset - 1, offset - 1 + limit)
  return `<path>${path}</path>\n<type>file</type>\n<content>\n${numberedLines.join('')}\n(End of file - total ${allLines.length} lines)\n</content>`
}

export class ScriptedConversation {
  log = []
  /** The requests that have been metered. */
  requests = []
  conversation = new (native().Conversation)()
  time = Date.now()

  constructor(
    config = {},
    { cwd = '/project', provider = 'deepseek-official', model = 'deepseek-flash', origin, root } = {},
  ) {
    const resolved = resolveConfig(config)
    this.root = root ?? mkdtempSync(join(tempDirectory, 'store-'))
    this.originals = new (native().OriginalStoreHandle)(this.root)
    this.decider = new (native().OffloadDecider)(toJson(resolved), this.originals)
    this.prices = new (native().ConfiguredPrices)(toJson(resolved.prices))
    this.conversation.applyEvents(
      serializeEvents([{ type: 'session', version: 0, id: this.root, cwd, origin }]),
      this.prices,
    )
    this.add('request/header', { header: { config: { provider, model }, tools: [RECALL_SCHEMA] } })
  }

  add(type, data, surfaceOp) {
    const event = { type, seq: this.log.length, time: this.time, data, surfaceOp }
    this.log.push(event)
    this.requests.push(...this.conversation.applyEvents(serializeEvents([event]), this.prices).requests)
    return event.seq
  }

  addUserMessage(text, kind = 'user') {
    this.add('user/message', { role: 'user', content: toTextBlocks(text), source: { kind } })
    return this
  }

  /** Appends an assistant reply that calls `tool` with `args`, and returns the call id. */
  addReply(tool, args, assistantText) {
    const id = `call-${this.log.length}`
    const call = { type: 'tool-call', id, name: tool, arguments: JSON.stringify(args) }
    this.add('assistant/message', { message: { content: [...toTextBlocks(assistantText), call] } })
    return id
  }

  decide(tool, args, text, overrides) {
    const original = Buffer.from(text)
    const defaults = {
      isError: false,
      isText: true,
      canRecall: true,
      isSwitchedOff: false,
      visibleBytes: original.length,
    }
    return this.decider.decideResult(this.conversation, {
      call: toJson({ tool, arguments: args }),
      original,
      ...defaults,
      ...overrides,
    })
  }

  addResult(toolCallId, text, isError = false) {
    this.add('tool/result', { message: { toolCallId, content: toTextBlocks(text), isError } })
    this.add('step/end', {})
  }

  /** Runs one step in which `tool` returns `text`. Resolves to the text that the model receives. */
  async runStep(tool, args, text, { said: assistantText, ...overrides } = {}) {
    const id = this.addReply(tool, args, assistantText)
    this.decision = await this.decide(tool, args, text, overrides)
    const visibleText = this.decision.replacement?.text ?? text
    this.addResult(id, visibleText, overrides.isError)
    return visibleText
  }

  read(path, text, lineRange) {
    return this.runStep('read', { file_path: path, ...lineRange }, formatReadResult(path, text, lineRange))
  }

  runBash(command, text, options) {
    return this.runStep('bash', { command }, text, options)
  }

  /** Replaces the messages from `startSeq` to `endSeq` with `summary`, as a compaction does. */
  compact(startSeq, endSeq, summary) {
    const content = ['A checkpoint.\n\n<compacted-summary>', summary, '</compacted-summary>'].flatMap(toTextBlocks)
    this.add(
      'user/message',
      { content, source: { kind: 'compact-checkpoint' } },
      { op: 'replace', start: startSeq, end: endSeq },
    )
  }

  /** Applies the pending folds and returns them. */
  applyFolds() {
    const folds = this.decider.planFolds(this.conversation)
    for (const { first, last, record } of folds) this.compact(first, last, record)
    return folds
  }

  async recall(id, selection) {
    const events = (this.conversation.getSourceEventSeqs(id) ?? []).map((seq) => this.log[seq])
    const recallRequest = { id, lines: '', pattern: '', query: '', ...selection }
    return (await this.originals.serveRecall(recallRequest, this.conversation, serializeEvents(events))).text
  }

  /** Returns the guard's refusal message for calling `tool` with `args` in a new step, or `undefined` if allowed. */
  async getRefusal(tool, args, isNested = false) {
    const id = this.addReply('todo_write', {})
    const refusal = await this.conversation.checkWrite(toJson({ tool, arguments: args }), isNested, this.originals)
    this.addResult(id, '')
    return refusal?.message
  }
}

/** Returns about `lineCount` lines of source code that share no long line with the code for another `name`. */
export const generateCode = (name, lineCount = 120) =>
  Array.from({ length: Math.ceil(lineCount / 6) }, (_, index) =>
    [
      `export function ${name}Part${index}(state) {`,
      ...[1, 2, 3, 4].map((line) => `  state.${name}Slots[${line}] = combine(state.${name}Slots[${line}], ${index})`),
      '}\n',
    ].join('\n'),
  ).join('')
