// Finds and loads this platform's binary: a local build next to this file, or else the platform-specific package.
//
// It replaces napi's generated loader, which attributes every failure to npm and crashes on a truncated file.
import { closeSync, existsSync, fstatSync, openSync, readSync } from 'node:fs'
import { createRequire } from 'node:module'
import { fileURLToPath } from 'node:url'

const require = createRequire(import.meta.url)
const { name, version, napi } = require('./package.json')

const ELF_MAGIC = '\x7fELF'
const ELF_HEADER_BYTES = 64
const ELF_SECTION_BYTES = 64

let cachedLoadError

/** Loads the addon, or throws an error with the cause and the fix. Later calls rethrow that error without a retry. */
export function loadAddon() {
  if (cachedLoadError) throw cachedLoadError
  try {
    return loadBinary(findBinary(getCurrentPlatform()))
  } catch (error) {
    cachedLoadError = error
    throw error
  }
}

/** Returns the platform name in the napi-rs format, such as `linux-x64-gnu`. */
export function getCurrentPlatform() {
  const { platform, arch } = process
  if (platform === 'linux') return `linux-${arch}-${isMusl() ? 'musl' : 'gnu'}`
  return platform === 'win32' ? `win32-${arch}-msvc` : `${platform}-${arch}`
}

/** Detects musl from the dynamic linker path in the executable's first page. `process.report` takes milliseconds. */
function isMusl() {
  try {
    return inspectFile(process.execPath, (readBytes) => readBytes(0, 4096).includes('/ld-musl-'))
  } catch {
    return false
  }
}

function findBinary(platform) {
  const file = `${napi.binaryName}.${platform}.node`
  const localBinaryPath = fileURLToPath(new URL(file, import.meta.url))
  if (existsSync(localBinaryPath)) return localBinaryPath

  const manifestPath = resolveManifestPath(`${name}-${platform}`)
  if (!manifestPath) throw new Error(`there is no binary for ${platform}; ${getMissingBinaryHint(platform)}`)
  const installedVersion = require(manifestPath).version
  if (installedVersion !== version)
    throw new Error(`${name}-${platform} is ${installedVersion}, not ${version}; reinstall ${name}`)
  return manifestPath.replace(/package\.json$/, file)
}

function resolveManifestPath(packageName) {
  try {
    return require.resolve(`${packageName}/package.json`)
  } catch (error) {
    if (error.code !== 'MODULE_NOT_FOUND') throw error
  }
}

function getMissingBinaryHint(platform) {
  if (existsSync(new URL('Cargo.toml', import.meta.url))) {
    return `run "npm run build" in ${fileURLToPath(new URL('.', import.meta.url))}`
  }
  const { optionalDependencies = {} } = require('./package.json')
  if (`${name}-${platform}` in optionalDependencies) {
    return `reinstall ${name} with optional dependencies on, which brings ${name}-${platform}`
  }
  return `install a copy of ${name} that was built on this platform`
}

function loadBinary(binaryPath) {
  try {
    if (!existsSync(binaryPath)) throw new Error('the file is missing')
    // macOS and Windows validate a library's length when loading it.
    if (process.platform === 'linux' && inspectFile(binaryPath, isTruncatedElf)) throw new Error('the file is cut off')
    return require(binaryPath)
  } catch (cause) {
    const reason = cause.message.replaceAll(`${binaryPath}: `, '').split('\n')[0]
    throw new Error(`${binaryPath} cannot be loaded (${reason}); ${getLoadErrorHint(reason)}`, { cause })
  }
}

function getLoadErrorHint(reason) {
  if (reason.includes('GLIBC_')) return `build ${name} on this machine, whose glibc is older`
  if (reason.includes('failed to map segment')) return 'check that its file system is not mounted noexec'
  if (/EACCES|Permission denied/.test(reason)) return 'make it readable'
  return `reinstall or rebuild ${name}`
}

/**
 * Returns whether an ELF file of `fileSize` bytes is truncated. The dynamic linker maps the file without checking its
 * length, and an access to a missing page raises SIGBUS. The section table is at the end, so its last entry is absent
 * from a truncated file and zero-filled in a partially written one.
 */
function isTruncatedElf(readBytes, fileSize) {
  const header = readBytes(0, ELF_HEADER_BYTES)
  if (header.length < ELF_HEADER_BYTES || header.toString('latin1', 0, 4) !== ELF_MAGIC) return false
  const sectionCount = header.readUInt16LE(0x3c)
  const sectionTableEnd = Number(header.readBigUInt64LE(0x28)) + sectionCount * ELF_SECTION_BYTES
  return (
    sectionCount > 0 &&
    (sectionTableEnd > fileSize ||
      readBytes(sectionTableEnd - ELF_SECTION_BYTES, ELF_SECTION_BYTES).every((byte) => byte === 0))
  )
}

function inspectFile(path, inspect) {
  const fileDescriptor = openSync(path)
  const readBytes = (position, length) => {
    const bytes = Buffer.alloc(length)
    return bytes.subarray(0, readSync(fileDescriptor, bytes, 0, length, position))
  }
  try {
    return inspect(readBytes, fstatSync(fileDescriptor).size)
  } finally {
    closeSync(fileDescriptor)
  }
}
