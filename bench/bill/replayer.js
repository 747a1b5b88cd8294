// Runs `replay.rs`, which replays logs through the product's own conversation, decisions and meter.
import { execFileSync } from 'node:child_process'
import { ROOT } from '../../__test__/support/harness.js'
import { serializeReplayConfig } from '../../dist/cli/estimate/replay-config.js'
import { getAgentOptions, readConfig } from '../../dist/config/lean.js'
import { resolveConfig } from '../../dist/config/offload.js'

const CARGO_ARGUMENTS = ['run', '--quiet', '--profile', 'quick', '--no-default-features', '--example', 'bill']

/**
 * Returns the totals of each log in `logDirectory`. `results` and `lean` are the configs of the two plugin entries, and
 * `lean: false` disables that entry. `baseline` names a policy to replay instead of the plugin.
 */
export function replayLogs(logDirectory, prices, { results, lean, baseline, requestsPerMiss = 1 } = {}) {
  const options = lean === false ? undefined : getAgentOptions(readConfig(lean))
  const setup = JSON.parse(serializeReplayConfig({ results: resolveConfig({ ...results, prices }), lean: options }))
  const input = JSON.stringify({
    logs: logDirectory,
    setup,
    baseline,
    requestsPerMiss,
    familiarTokens: options?.familiarTokens ?? 0,
  })
  return JSON.parse(execFileSync('cargo', CARGO_ARGUMENTS, { cwd: ROOT, input, maxBuffer: 2 ** 28 }))
}
