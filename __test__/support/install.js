// Installs the package as a user would, into a sandbox outside the checkout, and verifies that it shrinks a result.
import assert from 'node:assert/strict'
import { execFile, execSync } from 'node:child_process'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { promisify } from 'node:util'
import { getCurrentPlatform } from '../../loader.js'
import { ROOT, Sandbox } from './harness.js'
import { callTool } from './model.js'

export const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'))

export const MANIFEST = readJson(ROOT, 'package.json')
export const PLATFORM_PACKAGE = `${MANIFEST.name}-${getCurrentPlatform()}`
export const BINARY = `${MANIFEST.napi.binaryName}.${getCurrentPlatform()}.node`

const npmConfig = JSON.parse(execSync('npm config list --json', { encoding: 'utf8' }))
const SOURCE = readFileSync(join(ROOT, 'node_modules', 'commander', 'lib', 'command.js'), 'utf8')
const EXPECTED_LINE = '    this._optionValueSources[key] = source;'
const EXPECTED_LINE_NUMBER = SOURCE.split('\n').indexOf(EXPECTED_LINE) + 1

/** Runs `program` with `args` and resolves to its output. On Windows npm is a batch file, which needs a shell. */
export function runProgram(program, args, options) {
  const shell = program === 'npm' && process.platform === 'win32'
  return promisify(execFile)(program, shell ? args.map((arg) => `"${arg}"`) : args, { shell, ...options })
}

/** Packs the built checkout into `directory`, and resolves to the tarball's path and file list. */
export async function packCheckout(directory) {
  // npm 10 would otherwise print the `prepare` step inside its JSON output.
  const args = ['pack', '--json', '--ignore-scripts', '--foreground-scripts=false', '--pack-destination', directory]
  const [{ filename, files }] = JSON.parse((await runProgram('npm', args, { cwd: ROOT })).stdout)
  return { tarball: join(directory, filename), files: files.map(({ path }) => path) }
}

/** A sandbox with a harness and an application directory for npm to install into. */
export class InstallSandbox extends Sandbox {
  appDirectory = join(this.root, 'app')
  profile = join(this.home, 'profiles', 'headless')
  packageDirectory = join(this.appDirectory, 'node_modules', MANIFEST.name)
  #variables

  constructor(variables = {}) {
    super({ 'command.js': SOURCE })
    this.#variables = variables
    mkdirSync(this.appDirectory)
    writeFileSync(join(this.appDirectory, 'package.json'), '{}')
  }

  /** Adds the config paths of the package managers and Rust, because the sandbox has a separate home directory. */
  getEnvironment(modelUrl) {
    return {
      CARGO_HOME: join(homedir(), '.cargo'),
      RUSTUP_HOME: join(homedir(), '.rustup'),
      ...super.getEnvironment(modelUrl),
      npm_config_userconfig: npmConfig.userconfig,
      npm_config_globalconfig: npmConfig.globalconfig,
      npm_config_cache: npmConfig.cache,
      npm_config_audit: 'false',
      npm_config_update_notifier: 'false',
      pnpm_config_registry: npmConfig.registry,
      pnpm_config_update_notifier: 'false',
      ...(npmConfig.cafile && { pnpm_config_cafile: npmConfig.cafile }),
      ...this.#variables,
    }
  }

  /** Writes an `.npmrc` in `directory` that routes only the package's scope to the registry at `url`. */
  useRegistry(url, directory) {
    writeFileSync(join(directory, '.npmrc'), `${MANIFEST.name.split('/')[0]}:registry=${url}\n`)
  }

  npmInstall(...args) {
    return runProgram('npm', ['install', '--prefer-offline', ...args], {
      cwd: this.appDirectory,
      env: this.getEnvironment(),
    })
  }

  tryPluginCommand(...args) {
    return this.runDsh(['plugin', '--profile', 'headless', ...args])
  }

  async runPluginCommand(...args) {
    const { code, stdout, stderr } = await this.tryPluginCommand(...args)
    assert.equal(code, 0, stdout + stderr)
  }

  /** The two plugin entries of the npm installation. `dsh plugin add` needs none, because the bundle declares them. */
  get rows() {
    const { exports } = readJson(this.packageDirectory, 'package.json')
    const createEntry = (id, entry) => ({ id, name: pathToFileURL(join(this.packageDirectory, exports[entry])).href })
    return [createEntry('dsh-tool-offload', '.'), createEntry('lean-mode', './lean')]
  }

  /** Runs one turn of the built-in runner with the entries `rows`, in which the model reads a large file. */
  readLargeFile(rows = []) {
    return this.run({
      rows,
      stock: true,
      task: 'Why does setOptionValue lose track of where a value came from?',
      steps: [callTool('read', { file_path: 'command.js' })],
      worker: { text: `KEEP: ${EXPECTED_LINE_NUMBER - 2}-${EXPECTED_LINE_NUMBER + 2}` },
    })
  }

  async assertResultIsShrunk(rows) {
    const { results, stderr } = await this.readLargeFile(rows)
    assert.doesNotMatch(stderr, /^(dsh-tool-offload|lean-mode):/m)
    assert.match(results[0], /id=[0-9a-f]{20}/)
    assert.ok(results[0].includes(`${EXPECTED_LINE_NUMBER}: ${EXPECTED_LINE}`))
    assert.ok(results[0].length < 20_000, `the excerpt has ${results[0].length} characters`)
  }
}

let packPromise

/** Returns a sandbox with the packed tarball installed in its web profile, and `files` in its project directory. */
export async function installWebProfile(files = {}) {
  packPromise ??= packCheckout(new Sandbox().root)
  const sandbox = new InstallSandbox()
  for (const [path, content] of Object.entries(files)) sandbox.write(path, content)
  const { code, stdout, stderr } = await sandbox.runDsh([
    'plugin',
    '--profile',
    'web',
    'add',
    (await packPromise).tarball,
  ])
  assert.equal(code, 0, stdout + stderr)
  const patchFile = join(sandbox.home, 'profiles', 'web', 'cordis.patch.yml')
  /** Writes the profile's patch file. `patch` is its text, or a map from entry id to config. */
  function configure(patch) {
    const buildEntries = () => Object.entries(patch).map(([id, config]) => ({ id, config }))
    writeFileSync(patchFile, typeof patch === 'string' ? patch : JSON.stringify(buildEntries()))
  }
  return Object.assign(sandbox, { patchFile, configure })
}

/** Returns the request bodies of a turn without the call ids, which the scripted model increments. */
export const getRequestBodies = ({ requests, workers }) =>
  [...requests, ...workers].map(({ raw }) => raw.replace(/"call_\d+"/g, '"call"'))

/** Returns the plugin's warning lines in `stderr`. */
export const getWarnings = ({ stderr }) => stderr.match(/^(dsh-tool-offload|lean-mode):.*/gm) ?? []
