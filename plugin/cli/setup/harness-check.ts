// Reports the version of the harness that `dsh` starts on this machine.
import { spawnSync } from 'node:child_process'
import { readFileSync, realpathSync, statSync } from 'node:fs'
import { getProfilesDirectory, readLinkedHarnessManifest } from '../../host/profiles.js'
import { getSystemErrorMessage } from '../input.js'
import { manifest } from '../manifest.js'
import { createFindingFactory, type Finding } from './finding.js'
import { buildInvocation } from './harness-command.js'

const PYTHON_PACKAGE = 'deepseek_harness_runtime'
/** A larger file is the harness executable, not a launcher script. */
const MAX_LAUNCHER_BYTES = 2 ** 20
const TIMEOUT_MS = 30_000

const createFinding = createFindingFactory('harness')

const createVersionFinding = (versionLabel: string): Finding =>
  createFinding('ok', `dsh ${versionLabel}; the plugin is made for ${manifest.engines.dsh}`)

/** Runs `command` with `--version`, the only method that works for npm, pip and any shim around them. */
export function checkHarness(command: string | undefined): Finding {
  if (!command) return checkLinkedHarness()
  const origin = `${isFromPypi(command) ? 'from PyPI, ' : ''}at ${command}`
  const options = { encoding: 'utf8', timeout: TIMEOUT_MS, stdio: 'pipe' } as const
  const { program, args, shell } = buildInvocation(command, ['--version'])
  const { status, stdout, stderr, error } = spawnSync(program, args, { ...options, shell })
  if (status === 0) return createVersionFinding(`${stdout.trim().replace(/^dsh\s+/, '')} (${origin})`)
  const errorMessage = error
    ? getSystemErrorMessage(error)
    : (stderr.trim().split('\n').at(-1) ?? '') || `it ended with ${status}`
  return createFinding('warn', `dsh (${origin}) does not run: ${errorMessage}`)
}

/** Reports the version of a harness that is not on PATH, such as one started through npx. */
function checkLinkedHarness(): Finding {
  const linkedPackage = readLinkedHarnessManifest()
  return linkedPackage
    ? createVersionFinding(String(linkedPackage.version))
    : createFinding('warn', `no dsh was found on PATH or in ${getProfilesDirectory()}`)
}

const isFromPypi = (command: string): boolean =>
  realpathSync(command).includes(PYTHON_PACKAGE) ||
  (statSync(command).size < MAX_LAUNCHER_BYTES && readFileSync(command).includes(PYTHON_PACKAGE))
