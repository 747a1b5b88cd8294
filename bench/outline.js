// Measures, with tree-sitter, how many definitions an excerpt shows or names, and whether its functions are complete.
// Usage: node bench/outline.js [--misses] DIRECTORY...   Samples the source files of 24 KB or more in each directory.
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { createRequire } from 'node:module'
import { extname, join } from 'node:path'
import { parseArgs } from 'node:util'
import { extract } from '../index.js'
import { formatReadResult, printTable } from './data.js'

const FILES_PER_LANGUAGE = 120
const require = createRequire(import.meta.url)
const { Language, Parser } = require('@vscode/tree-sitter-wasm')

const scriptNodeTypes = [
  'function_declaration',
  'generator_function_declaration',
  'class_declaration',
  'method_definition',
]
const cNodeTypes = ['function_definition', 'struct_specifier', 'enum_specifier', 'union_specifier', 'class_specifier']
const LANGUAGES = [
  ['Python', 'python', ['.py'], ['function_definition', 'class_definition']],
  [
    'TypeScript',
    'typescript',
    ['.ts'],
    [
      ...scriptNodeTypes,
      'variable_declarator',
      'abstract_class_declaration',
      'interface_declaration',
      'enum_declaration',
      'type_alias_declaration',
    ],
  ],
  ['JavaScript', 'javascript', ['.js'], [...scriptNodeTypes, 'variable_declarator']],
  [
    'Rust',
    'rust',
    ['.rs'],
    [
      'function_item',
      'function_signature_item',
      'struct_item',
      'enum_item',
      'trait_item',
      'impl_item',
      'macro_definition',
      'type_item',
    ],
  ],
  ['Go', 'go', ['.go'], ['function_declaration', 'method_declaration', 'type_spec']],
  [
    'Java',
    'java',
    ['.java'],
    [
      'class_declaration',
      'interface_declaration',
      'enum_declaration',
      'record_declaration',
      'method_declaration',
      'constructor_declaration',
    ],
  ],
  ['C', 'cpp', ['.c'], cNodeTypes],
  ['C++', 'cpp', ['.cc', '.cpp', '.hpp'], cNodeTypes],
]

/** Returns the line number of the name that `node` defines, or `[]` for a reference or a parse error. */
function getDefinitionLine(node) {
  if (node.type === 'variable_declarator' && !/function/.test(node.childForFieldName('value')?.type)) return []
  if (node.type.endsWith('_specifier') && !(node.childForFieldName('body') && node.childForFieldName('name'))) return []
  const declarator = node.childForFieldName('declarator')
  const signature = declarator?.descendantsOfType('function_declarator')[0]
  if (node.hasError || (declarator && !signature)) return []
  return (node.childForFieldName('name') ?? signature ?? node).startPosition.row + 1
}

const FUNCTION_TYPE_PATTERN = /function_(definition|declaration|item)|method_|constructor_/

/** Returns the line numbers of the body of the function `node`, excluding a docstring. */
function getBodyLineNumbers(node, sourceLines) {
  const body = node.childForFieldName('body')
  const docstring = body?.firstNamedChild?.firstNamedChild?.type === 'string' ? body.firstNamedChild : undefined
  const firstLine = (docstring?.endPosition.row ?? body?.startPosition.row ?? Infinity) + 2
  const lastLine = body?.lastNamedChild?.endPosition.row + 1
  const lineNumbers = Array.from({ length: Math.max(0, lastLine - firstLine + 1) }, (_, index) => firstLine + index)
  // A comment after the last statement may belong to the next definition.
  return lineNumbers.filter((line) => !/^\s*(#|\/\/|$)/.test(sourceLines[line - 1]))
}

const parseVisibleLineNumbers = (excerpt) => new Set(excerpt.match(/^\d+(?=: )/gm)?.map(Number))

/** Returns the line numbers that follow the definition names in the gap markers of `excerpt`. */
const parseMarkerLineNumbers = (excerpt) => excerpt.match(/(?<=^\[… [\d-]+: .* )\d+(?=[,\]])/gm)?.map(Number) ?? []

const { values, positionals } = parseArgs({ allowPositionals: true, options: { misses: { type: 'boolean' } } })
const paths = positionals.flatMap((directory) =>
  readdirSync(directory, { recursive: true })
    .sort()
    .map((name) => join(directory, name)),
)
await Parser.init()
const rows = []
for (const [name, grammar, extensions, types] of LANGUAGES) {
  const parser = new Parser().setLanguage(
    await Language.load(require.resolve(`@vscode/tree-sitter-wasm/wasm/tree-sitter-${grammar}.wasm`)),
  )
  const isLarge = (path) => statSync(path, { throwIfNoEntry: false })?.size >= 24_000
  const candidatePaths = paths.filter(
    (path) => extensions.includes(extname(path)) && !/\.(d\.ts|min\.js)$/.test(path) && isLarge(path),
  )
  const files = candidatePaths.filter((_, index) => index % Math.ceil(candidatePaths.length / FILES_PER_LANGUAGE) === 0)
  const counts = { definitions: 0, listed: 0, functions: 0, cut: 0 }
  for (const path of files) {
    const source = readFileSync(path, 'utf8')
    const sourceLines = source.split('\n')
    const { text, lineCount } = formatReadResult(path, source)
    const tree = parser.parse(source)
    const nodes = tree.rootNode.descendantsOfType(types)
    const definitionLines = [...new Set(nodes.flatMap(getDefinitionLine))].filter((line) => line <= lineCount)
    // Lines sampled from across the file serve as the task.
    const task = sourceLines
      .slice(0, lineCount)
      .filter((_, index) => index % 200 === 100)
      .join('\n')
    const excerpt = extract(text, { tool: 'read', task }).text
    const visibleLines = parseVisibleLineNumbers(excerpt)
    const markerLines = new Set(parseMarkerLineNumbers(excerpt))
    const missedLines = definitionLines.filter((line) => !visibleLines.has(line) && !markerLines.has(line))

    const fitsBudget = (node) =>
      node.text.length + 8 * (node.endPosition.row - node.startPosition.row) < 0.2 * text.length
    const functions = nodes.filter(
      (node) => FUNCTION_TYPE_PATTERN.test(node.type) && !node.hasError && fitsBudget(node),
    )
    const bodies = functions.map((node) => getBodyLineNumbers(node, sourceLines).filter((line) => line <= lineCount))
    const visibleBodies = bodies.filter((body) => body.some((line) => visibleLines.has(line)))
    const truncatedBodies = visibleBodies.filter((body) => !body.every((line) => visibleLines.has(line)))
    tree.delete()
    counts.definitions += definitionLines.length
    counts.listed += definitionLines.length - missedLines.length
    counts.functions += visibleBodies.length
    counts.cut += truncatedBodies.length
    if (values.misses) {
      for (const line of missedLines.slice(0, 1))
        console.log(`unlisted ${path}:${line}: ${sourceLines[line - 1].slice(0, 120)}`)
      for (const body of truncatedBodies)
        console.log(`cut ${path}:${body[0]}, hiding ${body.find((line) => !visibleLines.has(line))}`)
    }
  }
  const listedRatio = (counts.listed / counts.definitions).toFixed(3)
  rows.push([name, files.length, counts.definitions, listedRatio, counts.functions, counts.cut])
}
printTable(['Language', 'Files', 'Definitions', 'Shown or named', 'Functions shown', 'With a hole'], rows)
