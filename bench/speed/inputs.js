// Tool results of each kind, generated from the installed harness. Nothing was tuned on them.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { HOST_MODULES, ROOT } from '../../__test__/support/harness.js'
import { formatReadResult } from '../data.js'

const scopeDirectory = join(HOST_MODULES, '@deepseek-ai')
const packages = readdirSync(scopeDirectory).filter((name) => name.startsWith('dsh-') && !name.includes('client'))

function readPackageFiles(name) {
  return packages.flatMap((packageName) => {
    const path = join(packageName, name)
    return readdirSync(join(scopeDirectory, packageName), { recursive: true }).includes(join(name))
      ? [[path, readFileSync(join(scopeDirectory, path), 'utf8')]]
      : []
  })
}

/** Returns items of `chunks` in order, cycling if necessary, until they total at least `byteCount` bytes. */
function repeatToSize(byteCount, chunks) {
  const selectedChunks = []
  for (let size = 0; size < byteCount; size += Buffer.byteLength(selectedChunks.at(-1)))
    selectedChunks.push(chunks[selectedChunks.length % chunks.length])
  return selectedChunks
}

const sources = readPackageFiles('lib/index.js')
const splitLines = (files) => files.flatMap(([, text]) => text.split(/(?<=\n)/))
const formatFetchResult = (chunks) => `Fetched https://example.test/ (HTTP 200)\n\n${chunks.join('')}`
const lockedPackages = Object.entries(JSON.parse(readFileSync(join(ROOT, '__test__/host/package-lock.json'))).packages)

const matches = sources.map(([path, text]) => {
  const lines = text
    .split('\n')
    .flatMap((line, index) => (/session/i.test(line) ? `Line ${index + 1}: ${line.slice(0, 300)}\n` : []))
  return `\n${path}\n${lines.slice(0, 30).join('')}`
})
const logLines = lockedPackages.flatMap(([path, { version, license }], index) => [
  `2026-11-02T10:${10 + (index % 50)}:07.${index}Z npm http fetch GET 200 /${path}/-/${version}.tgz ${index * 7}ms (cache miss)\n`,
  index % 150 === 99
    ? `npm error code ELIFECYCLE in ${path}\n    at ChildProcess.exit (node:events:518:28)\n`
    : `added ${path} under ${license}\n`,
])
const hunks = sources.map(([path, text]) => {
  const lines = text
    .split('\n')
    .slice(20, 60)
    .map((line, index) => `${'  +  - '[index % 7]}${line}\n`)
  return `diff --git a/${path} b/${path}\n--- a/${path}\n+++ b/${path}\n@@ -20,34 +20,34 @@\n${lines.join('')}`
})
function createJsonInputBuilder(indent) {
  const records = lockedPackages.map(([name, entry]) => JSON.stringify({ name, ...entry }, null, indent))
  const separator = indent ? ',\n' : ','
  const task = 'Which version of dsh-agent-loop is locked?'
  return (byteCount) => ({
    text: formatFetchResult([`[${repeatToSize(byteCount, records).join(separator)}]`]),
    tool: 'web_fetch',
    task,
  })
}
const codeLines = splitLines(sources)
const task = 'Why is the session not flushed when a tool call times out?'

/** For each kind, a function from a size in bytes to the text and the options of `extract`. */
export const INPUTS = {
  code: (byteCount) => {
    const source = repeatToSize(byteCount, codeLines).join('')
    return {
      text: byteCount <= 50_000 ? formatReadResult('index.js', source).text : source,
      tool: 'read',
      arguments: { file_path: 'index.js' },
      task,
    }
  },
  search: (byteCount) => ({
    text: `Found 250 matches\n${repeatToSize(byteCount, matches).join('')}`,
    tool: 'grep',
    arguments: { pattern: 'session' },
    task,
  }),
  log: (byteCount) => ({
    text: repeatToSize(byteCount, logLines).join(''),
    tool: 'bash',
    task: 'Why did the install fail?',
  }),
  json: createJsonInputBuilder(2),
  'minified json': createJsonInputBuilder(0),
  prose: (byteCount) => ({
    text: formatFetchResult(repeatToSize(byteCount, splitLines(readPackageFiles('README.md')))),
    tool: 'web_fetch',
    task,
  }),
  Chinese: (byteCount) => ({
    text: formatFetchResult(repeatToSize(byteCount, splitLines(readPackageFiles('README.zh.md')))),
    tool: 'web_fetch',
    task: '工具调用超时之后会话为什么没有持久化？',
  }),
  diff: (byteCount) => ({ text: repeatToSize(byteCount, hunks).join(''), tool: 'bash', task }),
}
