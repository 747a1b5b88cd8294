// Checks that this platform's binary loads and returns correct results. It needs only Node, so it runs on any runner or
// emulator.
import assert from 'node:assert/strict'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { checkArguments, estimateTokens, extract, leanTools, native, searchTools } from '../index.js'
import { getCurrentPlatform } from '../loader.js'

const errorLine = 'error: checksum mismatch in 数据.bin'
const lines = Array.from({ length: 2000 }, (_, step) => `[12:00:00] INFO step ${step} finished`)
const log = lines.with(900, errorLine).join('\n')
const excerpt = extract(log, { tool: 'bash', task: 'Why did the build fail?' })
assert.ok(excerpt.text.includes(errorLine))
assert.ok(estimateTokens(excerpt.text) < estimateTokens(log) / 3)

const users = Array.from({ length: 500 }, (_, id) => ({ id, name: id === 321 ? 'marigold' : `user${id}` }))
const records = extract(JSON.stringify(users), { tool: 'mcp__crm__list', task: 'What is the id of marigold?' })
assert.equal(records.kind, 'json')
assert.match(records.text, /marigold/)

const tools = ['create_invoice', 'delete_branch'].map((name) => ({
  name: `mcp__shop__${name}`,
  description: `Runs ${name.replace('_', ' ')}.`,
  parameters: { type: 'object', properties: { count: { type: 'integer' } }, required: ['count'] },
}))
const projection = leanTools(tools, { level: 'deferred' })
assert.deepEqual(projection.tools.map(({ name }) => name).sort(), ['lean_call', 'lean_search'])
assert.match(projection.catalog, /create_invoice/)
assert.equal(searchTools(tools, 'invoice', 1)[0].name, tools[0].name)
assert.equal(checkArguments(tools[0], { count: 2 }).valid, true)
assert.equal(checkArguments(tools[0], { count: 'two' }).valid, false)

// The ledger is parsed on a native background thread by simd-json, which selects its instruction set at run time.
const storeDirectory = mkdtempSync(join(tmpdir(), 'dsh-offload-'))
const request = { v: 2, time: 1, event: 'model.request', inputTokens: 7, outputTokens: 1 }
writeFileSync(join(storeDirectory, 'ledger.jsonl'), JSON.stringify(request))
const summary = await native().readLedgerSummary(storeDirectory, new (native().ConfiguredPrices)('{}'), 0)
assert.equal(summary.total.billed.tokens.input, 7)

// The store compresses with Zstandard, which is a C library.
const store = new (native().OriginalStoreHandle)(storeDirectory)
await store.addRecord('0'.repeat(20), 'one')
const recallArguments = { id: '0'.repeat(20), lines: '', pattern: '', query: '' }
await assert.rejects(store.serveRecall(recallArguments, null, Buffer.alloc(0)), /has been deleted/)
rmSync(storeDirectory, { recursive: true })

console.log(`The core works on ${getCurrentPlatform()}, under Node ${process.version}.`)
