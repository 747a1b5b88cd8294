// Selects the profiles and patch files that apply to a subcommand's options.
import { type Patch, parsePatch } from '../../host/patch.js'
import { listSavedPatchFiles, type Profile } from '../../host/profiles.js'
import { readText } from '../input.js'

/** The options of every subcommand that reads the config. */
export interface ConfigOptions {
  profile?: string
  patch?: string[]
  store?: string
}

/** Returns the `profiles` whose config applies. If none does, `[undefined]` represents the shared layers. */
export function selectActiveProfiles(profiles: Profile[], options: ConfigOptions): (Profile | undefined)[] {
  const activeProfiles = profiles.filter(({ hasPlugin }) => hasPlugin || options.profile !== undefined)
  return activeProfiles.length > 0 ? activeProfiles : [undefined]
}

/** Returns the patch files in the harness's order: those of `profile`, those of the home directory, then `patch`. */
export function listPatchFiles(profile: Profile | undefined, { patch = [] }: ConfigOptions): string[] {
  return [...listSavedPatchFiles(profile), ...patch]
}

export const readPatch = async (file: string): Promise<Patch> => parsePatch(file, await readText(file))
