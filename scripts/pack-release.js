// Packs what a release publishes: a tarball for each platform, and a root tarball with no binary and no scripts.
// Usage: node scripts/pack-release.js --binaries DIR --out DIR [--tag vX.Y.Z] [--repository URL]
//
// The platform packages are added to the manifest only here, since `npm ci` cannot lock unpublished versions.
import { execSync } from 'node:child_process'
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'

const stringOption = { type: 'string' }
const { values: options } = parseArgs({
  options: { binaries: stringOption, out: stringOption, tag: stringOption, repository: stringOption },
})
const rootDirectory = fileURLToPath(new URL('..', import.meta.url))
const readManifest = (...directory) =>
  JSON.parse(readFileSync(join(rootDirectory, ...directory, 'package.json'), 'utf8'))
const { scripts, devDependencies, ...manifest } = readManifest()
const { version } = manifest

function exitWithError(message) {
  console.error(message)
  process.exit(1)
}

if (!options.binaries || !options.out) exitWithError('Both --binaries and --out are needed')
if (options.tag && options.tag !== `v${version}`)
  exitWithError(`The tag is ${options.tag}, but package.json says ${version}`)

const stagingDirectory = mkdtempSync(join(tmpdir(), 'dsh-release-'))
process.once('exit', () => rmSync(stagingDirectory, { recursive: true, force: true }))

/** Stages a package with the manifest `fields` in `directory`. `sources` maps each file name to its source path. */
function stagePackage(directory, fields, sources) {
  for (const [file, source] of Object.entries({ ...sources, LICENSE: join(rootDirectory, 'LICENSE') })) {
    if (!existsSync(source)) exitWithError(`${fields.name} needs ${source}, which is missing`)
    cpSync(source, join(stagingDirectory, directory, file), { recursive: true })
  }
  // npm accepts provenance only from the repository that the manifest names.
  const repository = options.repository ? { type: 'git', url: `git+${options.repository}.git` } : fields.repository
  writeFileSync(
    join(stagingDirectory, directory, 'package.json'),
    JSON.stringify({ ...fields, version, repository }, null, 2),
  )
}

const optionalDependencies = {}
for (const platform of readdirSync(join(rootDirectory, 'npm'))) {
  const fields = readManifest('npm', platform)
  const readme = join(rootDirectory, 'npm', platform, 'README.md')
  stagePackage(platform, fields, { [fields.main]: join(options.binaries, fields.main), 'README.md': readme })
  optionalDependencies[fields.name] = version
}
const files = manifest.files.filter((file) => !file.endsWith('.node'))
const readmes = readdirSync(rootDirectory).filter((file) => file.startsWith('README'))
const sources = Object.fromEntries([...files, ...readmes].map((file) => [file, join(rootDirectory, file)]))
stagePackage('root', { ...manifest, files, optionalDependencies }, sources)

const packageDirectories = readdirSync(stagingDirectory).map((directory) => `./${directory}`)
mkdirSync(options.out, { recursive: true })
execSync(`npm pack --loglevel=error ${packageDirectories.join(' ')} --pack-destination "${resolve(options.out)}"`, {
  cwd: stagingDirectory,
  stdio: 'inherit',
})
