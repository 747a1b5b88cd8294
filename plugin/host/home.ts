// Resolves the harness's directories by the same rules as the harness.
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'

const expandTilde = (path: string): string => path.replace(/^~(?=$|[/\\])/, homedir)

export function getHarnessHome(): string {
  const configuredPath = process.env.DSH_HOME
  return resolve(configuredPath?.trim() ? expandTilde(configuredPath) : join(homedir(), '.dsh'))
}

/** Returns the directory of the originals and the ledger. A relative `configuredPath` starts at the harness's home. */
export function resolveStoreRoot(configuredPath?: string | null): string {
  return resolve(getHarnessHome(), expandTilde(configuredPath ?? 'tool-offload'))
}

export const getSessionsRoot = (): string => join(getHarnessHome(), 'sessions')

/** The name of the config override file, in a profile or in the harness's home. */
export const PATCH_FILE = 'cordis.patch.yml'
