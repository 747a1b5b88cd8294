// Times each CLI command from start to exit, against an idle Node process.
import { spawnSync } from 'node:child_process'
import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT, Sandbox } from '../../__test__/support/harness.js'
import { printTable } from '../data.js'
import { INPUTS } from './inputs.js'
import { formatRatio, measureInterleaved } from './timing.js'

const buildTool = (index) => ({
  name: `mcp__server${index % 30}__get_item_${index}`,
  description: 'Gets one item by its id. It returns every field that the item has. '.repeat(6),
  parameters: { type: 'object', properties: { id: { type: 'string', description: 'The id, such as item-12' } } },
})
const sandbox = new Sandbox({
  'small.js': INPUTS.code(60_000).text,
  'large.md': INPUTS.Chinese(10_000_000).text,
  'tools.json': JSON.stringify(Array.from({ length: 731 }, (_, index) => buildTool(index))),
})
cpSync(join(ROOT, '__test__', 'fixtures', 'store-v1'), join(sandbox.home, 'tool-offload'), { recursive: true })

function runNode(...args) {
  const options = {
    cwd: sandbox.project,
    env: { ...sandbox.getEnvironment(), NODE_COMPILE_CACHE: '' },
    maxBuffer: 2 ** 26,
  }
  const { stdout, stderr } = spawnSync(process.execPath, args, options)
  if (stdout.length === 0) throw new Error(`${args.join(' ')} printed nothing: ${stderr}`)
}

const commands = [
  'shrink small.js --task session',
  'shrink large.md --task 会话',
  'lean tools.json',
  'report --since 36500d',
  'doctor',
  'prune --older-than 36500d',
]
printTable(
  ['Command', 'ms', 'Beside an idle Node'],
  commands.map((command) => {
    const [commandMs, idleMs] = measureInterleaved([
      () => runNode(join(ROOT, 'dist', 'cli', 'index.js'), ...command.split(' ')),
      () => runNode('-p', '0'),
    ])
    return [`\`${command}\``, commandMs.toFixed(0), formatRatio(commandMs / idleMs)]
  }),
)
