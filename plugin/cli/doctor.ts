// `doctor`: reports problems that would prevent the plugin from working. It is read-only and needs no native binary.

import { findProfiles } from '../host/profiles.js'
import { type CommandOutput, formatLines } from './output.js'
import { checkConfig } from './setup/config-checks.js'
import type { Finding } from './setup/finding.js'
import { checkHarness } from './setup/harness-check.js'
import { findHarnessCommand } from './setup/harness-command.js'
import { checkBinary, checkProfiles, checkStore } from './setup/install-checks.js'
import { type ConfigOptions, selectActiveProfiles } from './setup/profiles.js'

export async function runCommand(options: ConfigOptions & { live?: boolean; dsh?: string }): Promise<CommandOutput> {
  const harnessCommand = findHarnessCommand(options.dsh)
  const profiles = findProfiles(options.profile)
  const binaryFinding = checkBinary()
  const configResult = await checkConfig(
    selectActiveProfiles(profiles, options),
    options,
    binaryFinding.status === 'ok',
  )
  const findings = [
    binaryFinding,
    checkHarness(harnessCommand),
    ...checkProfiles(profiles),
    ...configResult.findings,
    ...configResult.stores.map(checkStore),
    ...(options.live ? await (await import('./live/index.js')).checkLive(harnessCommand) : []),
  ]
  const hasFailed = findings.some(({ status }) => status === 'fail')
  return { data: { ok: !hasFailed, findings }, text: formatLines(findings.flatMap(formatFinding)), hasFailed }
}

function formatFinding({ status, check, message, fix }: Finding): string[] {
  const fixLines = fix?.trimEnd().split('\n') ?? []
  return [`${status.padEnd(4)}  ${check.padEnd(7)}  ${message}`, ...fixLines.map((line) => `${' '.repeat(15)}${line}`)]
}
