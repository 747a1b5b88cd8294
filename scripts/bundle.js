// Builds the bundles that the harness loads: one per plugin entry, one for shared code, and one for the web client.
import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { buildSync } from 'esbuild'

const { name, version } = JSON.parse(readFileSync('package.json', 'utf8'))

const buildLicenceBanner = (name, licenceFile) => ({
  js: `/*! Includes parts of ${name}.\n\n${readFileSync(`node_modules/${name}/${licenceFile}`, 'utf8')}*/`,
})
const nodeBuildOptions = {
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node24',
  banner: buildLicenceBanner('valibot', 'LICENSE.md'),
}

// Bundle the YAML parser into one file. Only its browser build consists of ES modules, hence the platform.
buildSync({
  ...nodeBuildOptions,
  entryPoints: ['dist/shared/yaml.js'],
  outdir: 'dist/shared',
  allowOverwrite: true,
  platform: 'browser',
  banner: buildLicenceBanner('yaml', 'LICENSE'),
})

// Bundle the two plugin entries, and the entry that `doctor --live` adds. Unbundled, their many small modules and all
// of valibot would account for most of the plugin's startup time.
rmSync('dist/rows', { recursive: true, force: true })
buildSync({
  ...nodeBuildOptions,
  entryPoints: {
    offload: 'dist/offload/index.js',
    lean: 'dist/lean/index.js',
    'probe-tools': 'dist/cli/live/probe-tools.js',
  },
  outdir: 'dist/rows',
  splitting: true,
  // `index.js` is external, since it locates the binary relative to its own path. The other two are loaded lazily.
  external: ['./index.js', './dist/server/endpoints.js', './dist/shared/yaml.js'],
})

// Bundle the endpoints too, since loading many modules blocks a running harness.
buildSync({
  ...nodeBuildOptions,
  entryPoints: ['dist/server/endpoints.js'],
  outdir: 'dist/server',
  allowOverwrite: true,
  splitting: true,
  chunkNames: 'endpoints-[name]',
  external: ['./index.js', './dist/shared/yaml.js'],
})

// The plugin entries get a separate manifest with no client. When an entry is specified by path, harness 0.2 loads the
// client of the nearest manifest, and fails to start if two entries resolve to the same client. An entry specified by
// package name still resolves to the package's manifest. Harness 0.1.5 fails every request if `version` is missing.
const manifest = { name: `${name}-rows`, version, private: true, type: 'module' }
writeFileSync('dist/rows/package.json', `${JSON.stringify(manifest)}\n`)

// The web app loads a classic script that registers a CommonJS factory, and fails to start if the factory throws.
buildSync({
  entryPoints: ['plugin/client/index.tsx'],
  outfile: 'dist/client.js',
  bundle: true,
  format: 'cjs',
  target: 'es2022',
  charset: 'utf8',
  loader: { '.css': 'text' },
  external: ['react', 'react/jsx-runtime', 'react-dom'],
  banner: { js: `window.__ModuleLoader__.load({ id: '${name}', factory(require) { const module = {}; try {` },
  footer: {
    js: `return module.exports } catch (error) { console.error('${name}:', error); return { apply() {} } } } })`,
  },
})
