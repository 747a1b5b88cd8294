// A long coding conversation for the scripted model. The project is a copy of two of this package's dependencies, and
// the tools are the harness's built-in tools.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { FULL_ACCESS, ROOT, Sandbox } from '../../__test__/support/harness.js'
import { callTool } from '../../__test__/support/model.js'

export const STEPS_PER_TURN = 8

const SHELL = process.platform === 'win32' ? 'pwsh' : 'bash'
const DEFINITION_PATTERN = /^ *(?:function\*? |\*)?(?!constructor)(\w{7,})\([^()\n]*\) \{$/gm
/** About the same length as the reasoning per step in the recorded conversations. */
const REASONING = 'I should see how the callers use the result before I change anything here. '.repeat(10)

const CHECK_SCRIPT = `const { readdirSync, readFileSync } = require('node:fs')
const { Script } = require('node:vm')
const files = readdirSync('src', { recursive: true }).filter((path) => path.endsWith('.js')).sort()
for (const [index, path] of files.entries()) {
  const text = readFileSync('src/' + path, 'utf8')
  new Script(text)
  console.log('ok ' + (index + 1) + ' - ' + path + ' parses (' + text.split('\\n').length + ' lines)')
}
console.log('# ' + files.length + ' passed, 0 failed')
`

function readPackageFiles(packageName, subdirectory) {
  const sourceDirectory = join(ROOT, 'node_modules', packageName, subdirectory)
  const paths = readdirSync(sourceDirectory, { recursive: true }).filter((path) => path.endsWith('.js'))
  return paths.map((path) => [
    `src/${packageName}/${path.replaceAll('\\', '/')}`,
    readFileSync(join(sourceDirectory, path), 'utf8'),
  ])
}

const FILES = [...readPackageFiles('commander', 'lib'), ...readPackageFiles('yaml', 'dist')].sort(
  ([, first], [, second]) => second.length - first.length,
)

/** Returns the file for `index`. Larger files are selected more often, as in real sessions. */
const selectFile = (index) => FILES[(index * 7) % (index % 2 === 0 ? 9 : 31)]

function buildTurn(index) {
  const [path, text] = [index, index + 1].map(selectFile).find(([, text]) => text.search(DEFINITION_PATTERN) >= 0)
  const definitions = [...text.matchAll(DEFINITION_PATTERN)].filter(([line]) => text.split(line).length === 2)
  const { 0: line, 1: name, index: definitionOffset } = definitions[index % definitions.length]
  const offset = Math.max(1, text.slice(0, definitionOffset).split('\n').length - 10)
  const steps = [
    callTool('grep', { pattern: name, path: 'src' }, `I will look for the callers of ${name}.`),
    callTool('read', { file_path: path }, `Now the definition of ${name}.`),
    callTool('read', { file_path: selectFile(2 * index + 3)[0], offset: 1, limit: 150 }),
    callTool('read', { file_path: selectFile(2 * index + 5)[0], offset: 1, limit: 150 }),
    callTool('edit', {
      file_path: path,
      old_string: line,
      new_string: `// Reviewed: callers rely on its result.\n${line}`,
    }),
    callTool('read', { file_path: path, offset, limit: 60 }),
    callTool(SHELL, { command: 'node check.cjs', description: 'Check that every file parses' }),
    { text: `The callers of ${name} all use its result, so I noted that above it in ${path}. The check passes.` },
  ]
  return {
    task: `Find out how ${name} is used, and note that above its definition.`,
    steps: steps.map((step) => ({ ...step, reasoning: REASONING })),
  }
}

/** Runs inside the harness. */
async function runConversation({ open, input }) {
  const { say, command } = await open()
  for (const task of input.tasks) await say(task)
  return input.hasPlugin ? (await command('/offload')).text : undefined
}

/** Runs `turnCount` turns on the real harness with `pluginEntries` added. `options` is passed to `Sandbox.run`. */
export async function runSession(turnCount, pluginEntries, options) {
  const sandbox = new Sandbox({ ...Object.fromEntries(FILES), 'check.cjs': CHECK_SCRIPT })
  const turnScripts = Array.from({ length: turnCount }, (_, index) => buildTurn(index))
  const input = { tasks: turnScripts.map(({ task }) => task), hasPlugin: pluginEntries.length > 0 }
  const steps = turnScripts.flatMap(({ steps }) => steps)
  return {
    sandbox,
    ...(await sandbox.run({ rows: pluginEntries, steps, drive: runConversation, input, env: FULL_ACCESS, ...options })),
  }
}
