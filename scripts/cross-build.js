// Builds Linux and macOS binaries with cargo-zigbuild, each into its package under npm/.
// Usage: node scripts/cross-build.js [TARGET...]. By default it builds each target whose standard library is installed.
import { execFileSync } from 'node:child_process'
import { copyFileSync, existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parseTriple } from '@napi-rs/cli'

/** The oldest glibc version that Node supports. */
const MIN_GLIBC_VERSION = '2.28'

const rootDirectory = fileURLToPath(new URL('..', import.meta.url))
const { napi } = JSON.parse(readFileSync(join(rootDirectory, 'package.json'), 'utf8'))
const captureOutput = (command, ...args) => execFileSync(command, args, { cwd: rootDirectory, encoding: 'utf8' }).trim()
const isInstalled = (target) => existsSync(captureOutput('rustc', '--print', 'target-libdir', '--target', target))

function findRequiredGlibcVersion(binaryPath) {
  const versions = captureOutput('readelf', '--version-info', binaryPath).match(/(?<=GLIBC_)[\d.]+/g)
  return versions.sort(new Intl.Collator('en', { numeric: true }).compare).at(-1)
}

function buildTarget(target) {
  const { platform, abi, platformArchABI } = parseTriple(target)
  const zigTarget = abi === 'gnu' ? `${target}.${MIN_GLIBC_VERSION}` : target
  execFileSync('cargo', ['zigbuild', '--release', '--locked', '--target', zigTarget], {
    cwd: rootDirectory,
    stdio: 'inherit',
  })

  const { target_directory: targetDirectory } = JSON.parse(
    captureOutput('cargo', 'metadata', '--no-deps', '--format-version=1'),
  )
  const libraryPath = join(
    targetDirectory,
    target,
    'release',
    `libdsh_tool_offload.${platform === 'darwin' ? 'dylib' : 'so'}`,
  )
  const glibcVersion = abi === 'gnu' && findRequiredGlibcVersion(libraryPath)
  if (glibcVersion && glibcVersion.localeCompare(MIN_GLIBC_VERSION, 'en', { numeric: true }) > 0) {
    throw new Error(`${libraryPath} needs glibc ${glibcVersion}, which is newer than ${MIN_GLIBC_VERSION}`)
  }
  const binaryPath = join('npm', platformArchABI, `${napi.binaryName}.${platformArchABI}.node`)
  copyFileSync(libraryPath, join(rootDirectory, binaryPath))
  console.log(`Built ${binaryPath}${glibcVersion ? `, which needs glibc ${glibcVersion}` : ''}`)
}

const requestedTargets = process.argv.slice(2)
// Windows needs Microsoft's libraries, which Zig does not have.
const supportedTargets = napi.targets.filter((target) => !target.includes('windows'))
for (const target of requestedTargets) {
  if (!supportedTargets.includes(target)) throw new Error(`${target} is not one of ${supportedTargets.join(', ')}`)
}
for (const target of requestedTargets.length > 0 ? requestedTargets : supportedTargets) {
  if (requestedTargets.length > 0 || isInstalled(target)) buildTarget(target)
  else console.log(`Skipped ${target}: run "rustup target add ${target}" to build it`)
}
