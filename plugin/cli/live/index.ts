// `doctor --live`: runs one scripted turn on the user's harness, in a temporary home, and reports each feature.
import { execFile } from 'node:child_process'
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { buildIsolatedEnvironment, ISOLATION_PATCH } from '../../host/isolation.js'
import type { EntryId } from '../../shared/entry-ids.js'
import { PACKAGE_DIRECTORY } from '../manifest.js'
import { createFindingFactory, type Finding } from '../setup/finding.js'
import { buildInvocation } from '../setup/harness-command.js'
import { startModelServer } from './model-server.js'
import { FEATURES, type FeatureName, RESULT_CONFIG, SCHEMA_CONFIG, Scenario, TASK } from './scenario.js'

const TIMEOUT_MS = 50_000
const MAX_ERROR_CHARACTERS = 600

interface HarnessExit {
  stderr: string
  /** The error message, if the process failed. */
  error?: string
}

const createFinding = createFindingFactory('live')

/** Runs the scenario on the harness at `command`, and returns one finding for the turn and one for each feature. */
export async function checkLive(command: string | undefined): Promise<Finding[]> {
  if (!command) return [createFinding('fail', 'no dsh was found on PATH', 'Pass its path with --dsh.')]
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'dsh-tool-offload-doctor-')))
  try {
    for (const name of ['home', 'project']) mkdirSync(join(directory, name))
    const scenario = new Scenario(join(directory, 'project'))
    const server = await startModelServer(scenario.script)
    const harnessExit = await runHarness(command, directory, server.url).finally(server.close)
    return [
      describeTurn(scenario, harnessExit),
      ...FEATURES.map((feature) => describeFeature(feature, scenario, harnessExit)),
    ]
  } finally {
    rmSync(directory, { recursive: true, force: true, maxRetries: 3 })
  }
}

function runHarness(command: string, directory: string, modelUrl: string): Promise<HarnessExit> {
  const getModuleUrl = (path: string): string => pathToFileURL(join(PACKAGE_DIRECTORY, 'dist', path)).href
  const entries = [
    { id: 'dsh-tool-offload', name: getModuleUrl('rows/offload.js'), config: RESULT_CONFIG },
    { id: 'lean-mode', name: getModuleUrl('rows/lean.js'), config: SCHEMA_CONFIG },
    { id: 'doctor-probe-tools', name: getModuleUrl('rows/probe-tools.js') },
  ]
  const patchFile = join(directory, 'patch.yml')
  writeFileSync(patchFile, JSON.stringify([...ISOLATION_PATCH, { insert: entries }]))
  const { program, args, shell } = buildInvocation(command, ['--profile', 'headless', '--patch', patchFile, TASK])
  // Only the scenario's fixed calls run, so the result must not depend on whether this machine has a sandbox.
  const env = {
    ...buildIsolatedEnvironment(join(directory, 'home'), modelUrl),
    DSH_PERMISSION_MODE: 'danger-full-access',
  }
  const options = { cwd: join(directory, 'project'), env, shell, timeout: TIMEOUT_MS, killSignal: 'SIGKILL' } as const
  return new Promise((resolve) => {
    const child = execFile(program, args, options, (error, _, stderr) => {
      const errorMessage = error?.killed
        ? `timed out after ${TIMEOUT_MS / 1000} s`
        : `exited with ${error?.code ?? error?.signal}`
      resolve({ stderr, error: error ? `dsh ${errorMessage}` : undefined })
    })
    child.stdin?.end()
  })
}

function describeTurn({ isComplete, isCodeMode }: Scenario, { error, stderr }: HarnessExit): Finding {
  const mode = isCodeMode ? 'in Code Mode' : 'with native tools'
  if (isComplete && !error) return createFinding('ok', `a scripted turn completed ${mode}`)
  const output = stderr.trim().slice(-MAX_ERROR_CHARACTERS).replace(/\s+/g, ' ')
  const errorMessage = [error ?? 'dsh ended the turn early', output].filter(Boolean).join(': ')
  return createFinding('fail', `the scripted turn did not complete: ${errorMessage}`)
}

/** Returns the finding for `feature`. A failure cites its plugin entry's warnings, or else the observed effect. */
function describeFeature(feature: FeatureName, { failures, isComplete }: Scenario, { stderr }: HarnessExit): Finding {
  const failure = failures.get(feature)
  if (failure === null && isComplete) return { ...createFinding('ok', `${feature}: working`), feature }
  const entryId: EntryId = feature === 'deferred tools' ? 'lean-mode' : 'dsh-tool-offload'
  const prefix = `${entryId}: `
  const warningLines = stderr.split(/\r?\n/).filter((line) => line.startsWith(prefix))
  const warnings = warningLines.map((line) => line.slice(prefix.length)).join('; ')
  if (failure) return { ...createFinding('fail', `${feature}: off: ${warnings || failure}`), feature }
  const reason = isComplete ? 'nothing was omitted' : 'the turn did not complete'
  return { ...createFinding('warn', `${feature}: not checked, since ${reason}`), feature }
}
