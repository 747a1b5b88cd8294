// A copy of the package with the debug build of the core, which supports injected panics. Requires `cargo build`.
import { execFileSync } from 'node:child_process'
import { copyFileSync, cpSync, existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { getCurrentPlatform } from '../../loader.js'
import { ROOT } from './harness.js'

/** Creates the package copy in `directory` and returns its path. */
export function createDebugPackage(directory) {
  const packageDirectory = join(directory, 'debug-package')
  for (const path of ['dist', 'index.js', 'loader.js', 'package.json'])
    cpSync(join(ROOT, path), join(packageDirectory, path), { recursive: true })
  const metadata = execFileSync('cargo', ['metadata', '--no-deps', '--format-version=1'], {
    cwd: ROOT,
    encoding: 'utf8',
  })
  const libraryPath = ['libdsh_tool_offload.so', 'libdsh_tool_offload.dylib', 'dsh_tool_offload.dll']
    .map((name) => join(JSON.parse(metadata).target_directory, 'debug', name))
    .find(existsSync)
  if (!libraryPath) throw new Error('there is no debug build of the core; run "cargo build"')
  const { napi } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'))
  copyFileSync(libraryPath, join(packageDirectory, `${napi.binaryName}.${getCurrentPlatform()}.node`))
  return packageDirectory
}
