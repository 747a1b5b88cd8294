// The import cycle checks of `npm run lint`: `scripts/check-cycles.js` and Biome's `noImportCycles` rule.
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { mkdirSync, mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { test } from 'node:test'

const ROOT = join(import.meta.dirname, '..', '..')

/** Runs Node with `args` in a temporary directory that contains `files`, a map from path to text. */
function runInTree(args, files) {
  using directory = mkdtempDisposableSync(join(tmpdir(), 'dsh-cycles-'))
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(directory.path, path)), { recursive: true })
    writeFileSync(join(directory.path, path), text)
  }
  const { status, stderr } = spawnSync(process.execPath, args, { cwd: directory.path, encoding: 'utf8' })
  return { status, stderr: stderr.replaceAll('\\', '/') }
}

const checkCycles = (files) => runInTree([join(ROOT, 'scripts', 'check-cycles.js')], files)

test('check-cycles accepts an acyclic tree and ignores comments and Rust strings', () => {
  const result = checkCycles({
    'plugin/a/one.ts': "import '../b/one.js'\nimport './two.js'",
    'plugin/b/one.ts': "// import '../a/one.js'",
    'src/a.rs': 'use crate::{a::X, b::Y};',
    'src/b/mod.rs': '/// [`crate::a`]\n/* crate::a */ const PATH: &str = "crate::a";\nuse crate::{c::{d, a}};',
  })
  assert.deepEqual(result, { status: 0, stderr: '' })
})

test('check-cycles reports a cycle of plugin directories through a type import and a dynamic import', () => {
  const result = checkCycles({
    'plugin/a/one.ts': "import type { B } from '../b/one.js'",
    'plugin/b/nested/two.tsx': "await import('../../a/two.js')",
  })
  const stderr = `Import cycle: plugin/a -> plugin/b -> plugin/a
  plugin/a/one.ts imports plugin/b
  plugin/b/nested/two.tsx imports plugin/a
`
  assert.deepEqual(result, { status: 1, stderr })
})

test('check-cycles reports a cycle of Rust modules through a grouped import and an inline path', () => {
  const result = checkCycles({
    'src/a.rs': 'use crate::{d::{X, Y}, b::Z};',
    'src/b/mod.rs': 'const GLOB: &str = "/*"; use crate::c::X; /* comment */',
    'src/c.rs': 'fn run() { crate::a::run() }',
  })
  const stderr = `Import cycle: src/a -> src/b -> src/c -> src/a
  src/a.rs imports src/b
  src/b/mod.rs imports src/c
  src/c.rs imports src/a
`
  assert.deepEqual(result, { status: 1, stderr })
})

test('the Biome config rejects a cycle of type imports between a .ts file and a .tsx file', () => {
  const biome = join(ROOT, 'node_modules', '@biomejs', 'biome', 'bin', 'biome')
  const { status, stderr } = runInTree([biome, 'lint', '--vcs-enabled=false'], {
    'biome.json': readFileSync(join(ROOT, 'biome.json')),
    'plugin/a.ts': "import type { B } from './b.js'\nexport type A = B[]",
    'plugin/b.tsx': "import type { A } from './a.js'\nexport type B = A[]",
  })
  assert.equal(status, 1)
  assert.match(stderr, /noImportCycles/)
})
