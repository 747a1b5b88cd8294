// Runs the real `dsh` against the scripted model, in temporary home and project directories.
import { execFile, execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, dirname, join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { buildIsolatedEnvironment, ISOLATION_PATCH } from '../../dist/host/isolation.js'
import { findWheelExecutable, isWheelVersion } from '../../scripts/wheels.js'
import { startModel } from './model.js'

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))
export const HOST_MODULES = join(ROOT, '__test__', 'host', 'node_modules')

const nodePathPattern = join(HOST_MODULES, 'node-*', 'bin', process.platform === 'win32' ? 'node.exe' : 'node')
/** The Node executable for the harness, which needs Node 22 or later. `__test__/host` installs one if npm has it. */
export const NODE =
  [`${process.platform}-${process.arch}`, `bin-${process.platform}-${process.arch}`, `win-${process.arch}`]
    .map((platform) => nodePathPattern.replace('*', platform))
    .find(existsSync) ?? process.execPath

const PINNED_HOST = '0.1.0-rc.8'
/** The version of a pinned harness, or the path of any `dsh`. `scripts/test.js` sets it for each run. */
const HOST_SETTING = process.env.OFFLOAD_TEST_HOST ?? PINNED_HOST

function resolveHostCommand() {
  if (HOST_SETTING === PINNED_HOST) return [NODE, join(HOST_MODULES, '@deepseek-ai', 'dsh', 'lib', 'bin.js')]
  if (isWheelVersion(HOST_SETTING)) return [findWheelExecutable(HOST_SETTING)]
  if (!existsSync(HOST_SETTING)) {
    throw new Error(`OFFLOAD_TEST_HOST is ${HOST_SETTING}, which is neither a pinned version nor a file`)
  }
  const path = realpathSync(HOST_SETTING)
  return /\.[cm]?js$/.test(path) ? [NODE, path] : [path]
}

/** The program and the first arguments that start the harness. */
export const DSH = resolveHostCommand()

const readHostVersion = () =>
  /\d+\.\d+\.\d+\S*/.exec(execFileSync(DSH[0], [...DSH.slice(1), '--version'], { encoding: 'utf8' }))[0]

/** The version of the harness under test. */
export const HOST = HOST_SETTING === PINNED_HOST || isWheelVersion(HOST_SETTING) ? HOST_SETTING : readHostVersion()
export const IS_RC8 = HOST === PINNED_HOST
export const IS_WHEEL = DSH[0].includes('deepseek_harness_runtime')

/** Returns whether the harness is `version`, such as `0.4.0`, one of its prereleases, or later. */
export const isHostAtLeast = (version) => HOST.localeCompare(version, 'en', { numeric: true }) >= 0

/** The environment that turns Code Mode on. `Sandbox.run` translates it for hosts that select the mode by patch. */
export const CODE_MODE = { DSH_TOOLS_MODE: IS_RC8 ? 'code' : 'ptc' }

/** Returns the patch that selects the tool mode of `env`. Tests use native tools unless they ask for Code Mode. */
export function buildToolModePatch(env = {}) {
  if (!isHostAtLeast('0.2.3-alpha.4')) return []
  const isCodeMode = env.DSH_TOOLS_MODE === CODE_MODE.DSH_TOOLS_MODE
  return [
    { id: 'tool-registry-native', disabled: isCodeMode },
    { id: 'tool-registry-ptc', disabled: !isCodeMode },
  ]
}

/** The environment in which the shell and programs run without a sandbox, which not every machine has. */
export const FULL_ACCESS = { DSH_PERMISSION_MODE: 'danger-full-access' }

const toFileUrl = (...path) => pathToFileURL(join(ROOT, ...path)).href

export const createOffloadEntry = (config = {}) => ({
  id: 'dsh-tool-offload',
  name: toFileUrl('dist/rows/offload.js'),
  config,
})

export const createLeanEntry = (config = {}) => ({ id: 'lean-mode', name: toFileUrl('dist/rows/lean.js'), config })

/** Returns the plugin entry with the MCP-named tool that the scenario of `doctor --live` calls. */
export const createProbeEntry = () => ({ id: 'probe-tools', name: toFileUrl('dist/rows/probe-tools.js') })

/** Returns an entry for `serverName`, an MCP server in `__test__/host`: `everything`, `filesystem` or `memory`. */
export const createMcpEntry = (serverName, ...args) => ({
  id: `mcp-${serverName}`,
  name: '@deepseek-ai/dsh-mcp-client',
  config: {
    transport: 'stdio',
    serverName,
    command: NODE,
    args: [join(HOST_MODULES, '@modelcontextprotocol', `server-${serverName}`, 'dist', 'index.js'), ...args],
  },
})

const sandboxRoots = []
process.once('exit', () => {
  for (const root of sandboxRoots) rmSync(root, { recursive: true, force: true })
})

export class Sandbox {
  root = realpathSync(mkdtempSync(join(tmpdir(), 'dsh-offload-')))
  home = join(this.root, 'dsh')
  project = join(this.root, 'project')
  timeoutMs = 900_000
  #moduleCount = 0

  constructor(files = {}) {
    for (const directory of [this.home, this.project, join(this.root, 'tmp')]) mkdirSync(directory)
    for (const [path, content] of Object.entries(files)) this.write(path, content)
    sandboxRoots.push(this.root)
  }

  write(path, content) {
    mkdirSync(dirname(join(this.project, path)), { recursive: true })
    writeFileSync(join(this.project, path), content)
  }

  read(path) {
    return readFileSync(join(this.project, path), 'utf8')
  }

  #writeModule(source) {
    const path = join(this.root, `module-${++this.#moduleCount}.mjs`)
    writeFileSync(path, source)
    return pathToFileURL(path).href
  }

  /** Returns an entry for a test plugin. `apply` is serialized as source, so it can use only its arguments. */
  createPluginEntry(apply, { inject = ['tools'], config = {} } = {}) {
    const name = this.#writeModule(`export const inject = ${JSON.stringify(inject)}\nexport const apply = ${apply}`)
    return { id: `plugin-${this.#moduleCount}`, name, config }
  }

  /** Returns the environment variables of a harness that can reach only `modelUrl`. */
  getEnvironment(modelUrl = 'http://127.0.0.1:9') {
    const inheritedVariables = Object.entries(buildIsolatedEnvironment(this.home, modelUrl)).filter(
      ([name]) => !name.startsWith('NODE_TEST'),
    )
    const tempDirectory = join(this.root, 'tmp')
    return {
      ...Object.fromEntries(inheritedVariables),
      PATH: [dirname(NODE), join(HOST_MODULES, '.bin'), process.env.PATH].join(delimiter),
      HOME: this.root,
      USERPROFILE: this.root,
      TMPDIR: tempDirectory,
      TEMP: tempDirectory,
      // Halves the boot time.
      NODE_COMPILE_CACHE: join(HOST_MODULES, '.cache', 'compile'),
    }
  }

  runDsh(args, env = this.getEnvironment()) {
    const options = { cwd: this.project, env, timeout: this.timeoutMs, maxBuffer: 2 ** 26 }
    return new Promise((resolve) => {
      execFile(DSH[0], [...DSH.slice(1), ...args], options, (error, stdout, stderr) =>
        resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
      )
    })
  }

  /**
   * Boots the headless profile with the entries `rows` and with `patch` applied, and sends `task` as the user message.
   * For longer scenarios, `drive` is a function of `{ ctx, open, load, input }` (see driver.js) that runs inside the
   * harness. It is serialized as source, so it can use only its arguments. `stock: true` keeps the built-in runner.
   * The other options are passed to `startModel`. Throws unless the harness exits with code 0.
   */
  async run({ rows = [], patch = [], env, task = 'Do the task.', drive, input, stock = false, ...script }) {
    const model = await startModel(script)
    const output = join(this.root, `output-${++this.#moduleCount}.json`)
    const source = drive ?? (async ({ open, input }) => (await open()).say(input.task))
    const config = {
      script: this.#writeModule(`export default ${source}`),
      output,
      input: { task, url: model.url, ...input },
    }
    const driver = { id: 'test-driver', name: toFileUrl('__test__/support/driver.js'), config }
    const runner = stock ? [] : [{ id: 'headless-runner', disabled: true }, { insert: [driver] }]
    writeFileSync(
      `${output}.yml`,
      JSON.stringify([...ISOLATION_PATCH, ...buildToolModePatch(env), ...patch, { insert: rows }, ...runner]),
    )
    const args = ['--profile', 'headless', '--patch', `${output}.yml`, task]
    const { code, stdout, stderr } = await this.runDsh(args, { ...this.getEnvironment(model.url), ...env })
    model.close()
    if (code !== 0) throw new Error(`dsh ended with ${code}\n${stdout}\n${stderr}`)
    const filterByRole = (expectedRole) => model.requests.filter(({ role }) => role === expectedRole)
    return {
      stdout,
      stderr,
      requests: filterByRole('agent'),
      workers: filterByRole('worker'),
      results: filterByRole('agent').at(-1)?.results,
      ...(stock ? {} : JSON.parse(readFileSync(output, 'utf8'))),
    }
  }
}
