// Fails on an import cycle between the top-level directories of `plugin/` or between the top-level modules of `src/`.
// Biome's `noImportCycles` rule checks the individual files of `plugin/`.
// Usage, in the repository's root directory: node scripts/check-cycles.js
import { globSync, readFileSync } from 'node:fs'
import { dirname, join, sep } from 'node:path'

/** Returns the top-level module of `path`: `src/a` for both `src/a.rs` and `src/a/b.rs`. */
const getModuleName = (path) =>
  path
    .split(sep, 2)
    .join('/')
    .replace(/\.\w+$/, '')

/** Returns the modules that the relative imports in `source`, the text of the TypeScript `file`, refer to. */
const parseTypeScriptImports = (source, file) =>
  source.matchAll(/\b(?:from|import)\s*\(?\s*'(\.[^']*)'/g).map(([, path]) => getModuleName(join(dirname(file), path)))

/** Returns the modules that the `crate::` paths in `source` refer to, including each member of `crate::{a, b::{c}}`. */
function parseRustImports(source) {
  return source.matchAll(/\bcrate::(\w+|\{[^;]*)/g).flatMap(([, path]) => {
    let members = path.replace(/^\{/, '')
    while (/\{[^{}]*\}/.test(members)) members = members.replace(/\{[^{}]*\}/g, '')
    return members.split(',').map((member) => `src/${/\w+/.exec(member)}`)
  })
}

/** Matches a comment or a literal. Literals are consumed so that a comment delimiter inside one has no effect. */
const RUST_COMMENT = /\bb?r(#*)".*?"\1|'\\?"'|"(?:\\.|[^"\\])*"|\/\/[^\n]*|\/\*.*?\*\//gs
/** Matches a comment that starts a line. TypeScript imports never follow a comment on the same line. */
const TYPESCRIPT_COMMENT = /^\s*(?:\/\/[^\n]*|\/\*.*?\*\/)/gms

/** Returns a map from each module to its dependencies, and from each dependency to one file that imports it. */
function buildGraph(pattern, commentPattern, parseImports) {
  const graph = new Map()
  for (const file of globSync(pattern).sort()) {
    const source = readFileSync(file, 'utf8').replace(commentPattern, '')
    const moduleName = getModuleName(file)
    for (const dependency of parseImports(source, file)) {
      if (dependency !== moduleName) graph.getOrInsert(moduleName, new Map()).getOrInsert(dependency, file)
    }
  }
  return graph
}

/** Yields one cycle for each back edge of a depth-first search. A cycle ends with its first module. */
function* findCycles(graph, moduleNames = graph.keys(), path = [], visited = new Set()) {
  for (const name of moduleNames) {
    if (path.includes(name)) yield [...path.slice(path.indexOf(name)), name]
    if (visited.has(name)) continue
    visited.add(name)
    yield* findCycles(graph, graph.get(name)?.keys() ?? [], [...path, name], visited)
  }
}

for (const graph of [
  buildGraph('plugin/**/*.{ts,tsx}', TYPESCRIPT_COMMENT, parseTypeScriptImports),
  buildGraph('src/**/*.rs', RUST_COMMENT, parseRustImports),
]) {
  for (const cycle of findCycles(graph)) {
    console.error(`Import cycle: ${cycle.join(' -> ')}`)
    for (const [index, dependency] of cycle.slice(1).entries()) {
      console.error(`  ${graph.get(cycle[index]).get(dependency)} imports ${dependency}`)
    }
    process.exitCode = 1
  }
}
