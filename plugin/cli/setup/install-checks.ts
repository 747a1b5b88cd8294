// Checks the local installation: the native binary, the harness's profiles and the store.
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { native } from '../../../index.js'
import { getProfilesDirectory, type Profile, readPackageManifest } from '../../host/profiles.js'
import { getErrorMessage } from '../../shared/values.js'
import { getSystemErrorMessage } from '../input.js'
import { manifest, PACKAGE_DIRECTORY } from '../manifest.js'
import { createFindingFactory, type Finding } from './finding.js'

/** Quotes `argument` as a single argument for the user's shell. */
function quoteShellArgument(argument: string): string {
  if (/^[\w@:./-]+$/.test(argument)) return argument
  return process.platform === 'win32' ? `"${argument}"` : `'${argument.replaceAll("'", "'\\''")}'`
}

/** Returns the command that installs the running copy in `profile`: the checked version, with no registry needed. */
const buildInstallCommand = (profile: string): string =>
  `dsh plugin --profile ${quoteShellArgument(profile)} add ${quoteShellArgument(`file:${PACKAGE_DIRECTORY}`)}`

export function checkBinary(): Finding {
  const createFinding = createFindingFactory('binary')
  const subject = `${manifest.version} on ${process.platform}-${process.arch} with Node ${process.versions.node}`
  try {
    native()
    return createFinding('ok', `${subject} loads`)
  } catch (error) {
    const errorMessage = getErrorMessage(error).replace(/\s*\n\s*/g, ' ')
    return createFinding('fail', `${subject} does not load, so the harness runs without the plugin: ${errorMessage}`)
  }
}

export function checkProfiles(profiles: Profile[]): Finding[] {
  const createFinding = createFindingFactory('profile')
  if (profiles.length === 0)
    return [createFinding('fail', `${getProfilesDirectory()} has no profiles`, buildInstallCommand('web'))]
  const isInAnyProfile = profiles.some(({ hasPlugin }) => hasPlugin)
  return profiles.map(({ name, directory: folder, bundles, hasPlugin, isDependency }) => {
    const installCommand = buildInstallCommand(name)
    // Harness 0.2 records a disabled plugin this way, and reinstalling it would not enable it.
    const enableInstruction = `Add "${manifest.name}" to dsh.profile.bundles in ${join(folder, 'package.json')}`
    if (!hasPlugin && isDependency)
      return createFinding('fail', `${name} has the package, but not among its bundles`, enableInstruction)
    if (!hasPlugin)
      return createFinding(isInAnyProfile ? 'warn' : 'fail', `${name} does not have the plugin`, installCommand)
    const installedPackage = readPackageManifest(join(folder, 'node_modules', manifest.name))
    if (!installedPackage)
      return createFinding('fail', `${name} lists the plugin, but its files are missing`, installCommand)
    const conflictingBundle = bundles.find((bundle) => /(^|\/)dsh-lean-mode$/.test(String(bundle)))
    const removeCommand = `dsh plugin --profile ${quoteShellArgument(name)} remove ${quoteShellArgument(String(conflictingBundle))}`
    if (conflictingBundle)
      return createFinding(
        'fail',
        `${name} also has ${conflictingBundle}, whose row has the same id as ours`,
        removeCommand,
      )
    return installedPackage.version === manifest.version
      ? createFinding('ok', `${name} has the plugin`)
      : createFinding(
          'warn',
          `${name} has version ${installedPackage.version}, but these checks are those of ${manifest.version}`,
        )
  })
}

/** Writes a probe file to test `storeDirectory`, since permissions do not reveal a full or read-only disk. */
export function checkStore(storeDirectory: string): Finding {
  const createFinding = createFindingFactory('store')
  let existingAncestor = join(storeDirectory, 'originals')
  while (!existsSync(existingAncestor) && existingAncestor !== dirname(existingAncestor))
    existingAncestor = dirname(existingAncestor)
  let probeDirectory: string | undefined
  try {
    probeDirectory = mkdtempSync(join(existingAncestor, '.doctor-'))
    writeFileSync(join(probeDirectory, 'probe'), 'probe')
    return createFinding('ok', `${storeDirectory} can be written`)
  } catch (error) {
    return createFinding(
      'fail',
      `${storeDirectory} cannot be written, so no result is shrunk: ${getSystemErrorMessage(error)}`,
    )
  } finally {
    if (probeDirectory) rmSync(probeDirectory, { recursive: true })
  }
}
