// Reads the harness's profiles from disk, for the command line, which has no running harness to query.
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { getErrorMessage, toRecord } from '../shared/values.js'
import { getHarnessHome, PATCH_FILE } from './home.js'
import { PACKAGE_NAME } from './patch.js'

export interface Profile {
  name: string
  directory: string
  bundles: unknown[]
  hasPlugin: boolean
  /** Whether the package is a pnpm dependency of the profile, which is not sufficient to load it. */
  isDependency: boolean
}

export const getProfilesDirectory = (): string => join(getHarnessHome(), 'profiles')

/** Returns the parsed package.json in `directory`, or `undefined` if there is none. */
export function readPackageManifest(directory: string): Record<string, unknown> | undefined {
  const file = join(directory, 'package.json')
  try {
    return existsSync(file) ? toRecord(JSON.parse(new TextDecoder().decode(readFileSync(file)))) : undefined
  } catch (error) {
    throw new Error(`cannot read ${file}: ${getErrorMessage(error)}`)
  }
}

/** Returns the profile `requestedName`, or all profiles if it is undefined. Throws if no profile has that name. */
export function findProfiles(requestedName: string | undefined): Profile[] {
  const profilesDirectory = getProfilesDirectory()
  const names = (existsSync(profilesDirectory) ? readdirSync(profilesDirectory) : []).filter((name) =>
    existsSync(join(profilesDirectory, name, 'package.json')),
  )
  if (requestedName !== undefined && !names.includes(requestedName)) {
    throw new Error(
      `${profilesDirectory} has no profile named ${requestedName}${names.length > 0 ? `, only ${names.join(', ')}` : ''}`,
    )
  }
  return (requestedName === undefined ? names.sort() : [requestedName]).map((name) => {
    const directory = join(profilesDirectory, name)
    const { dsh, dependencies } = readPackageManifest(directory) ?? {}
    const bundles = [toRecord(toRecord(dsh).profile).bundles ?? []].flat()
    const isDependency = PACKAGE_NAME in toRecord(dependencies)
    return { name, directory, bundles, hasPlugin: bundles.includes(PACKAGE_NAME), isDependency }
  })
}

/** Returns the existing patch files in the order that the harness applies them: that of `profile`, then the home's. */
export function listSavedPatchFiles(profile: Profile | undefined): string[] {
  const directories = profile ? [profile.directory, getHarnessHome()] : [getHarnessHome()]
  return directories.map((directory) => join(directory, PATCH_FILE)).filter(existsSync)
}

/** Returns the manifest of the npm harness, which links itself into the profiles directory at boot, even under npx. */
export const readLinkedHarnessManifest = (): Record<string, unknown> | undefined =>
  readPackageManifest(join(getProfilesDirectory(), 'node_modules', '@deepseek-ai', 'dsh'))
