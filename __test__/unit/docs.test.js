// Checks the documentation against the code.
import assert from 'node:assert/strict'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { test } from 'node:test'
import { parse } from 'yaml'
import { getAgentOptions, readConfig } from '../../dist/config/lean.js'
import { resolveConfig } from '../../dist/config/offload.js'
import { getStats } from '../../dist/offload/stats.js'
import { Telemetry } from '../../dist/runtime/telemetry/index.js'
import { ROOT } from '../support/harness.js'

const readRepositoryFile = (path) => readFileSync(join(ROOT, path), 'utf8')
const DOC_FILE_NAMES = readdirSync(join(ROOT, 'docs')).filter((name) => name.endsWith('.md'))
const PAGES = ['README.md', 'README.zh.md', 'CHANGELOG.md', ...DOC_FILE_NAMES.map((name) => `docs/${name}`)]
const CONFIG_PARSERS = { 'dsh-tool-offload': resolveConfig, 'lean-mode': readConfig }
const configuration = readRepositoryFile('docs/configuration.md')

function parseDocumentedDefaults(entryId) {
  const section = configuration.split(`\n## ${entryId}\n`)[1].split('\n#')[0]
  return Object.fromEntries(
    [...section.matchAll(/^\| `(.+?)` +\| `(.+?)`/gm)].map(([, key, value]) => [key, parse(value)]),
  )
}

function flattenConfig(config, prefix = '') {
  const isSection = (value) => value?.constructor === Object && Object.keys(value).length > 0
  const flattenEntry = ([key, value]) =>
    isSection(value) ? Object.entries(flattenConfig(value, `${prefix}${key}.`)) : [[prefix + key, value]]
  return Object.fromEntries(Object.entries(config).flatMap(flattenEntry))
}

test('the documented config keys and defaults equal those in the code', () => {
  assert.deepEqual(parseDocumentedDefaults('dsh-tool-offload'), flattenConfig(resolveConfig({})))
  assert.deepEqual(parseDocumentedDefaults('lean-mode'), { ...readConfig({}), ...getAgentOptions(readConfig({})) })
})

test('the defaults of the Rust tests and the fuzz targets equal the resolved default config', () => {
  assert.deepEqual(JSON.parse(readRepositoryFile('tests/conversation/defaults.json')), resolveConfig({}))
})

test('every config that the changelog gives to restore a default loads', () => {
  const tables = readRepositoryFile('CHANGELOG.md').matchAll(/To restore it, in `(.+?)`.*\n((?:\|.*\n)+)/g)
  const configs = [...tables].flatMap(([, id, rows]) =>
    [...rows.matchAll(/`(\w+: [^`]+)`/g)].map(([, yaml]) => [id, yaml]),
  )
  assert.ok(configs.length >= 10)
  for (const [id, yaml] of configs) CONFIG_PARSERS[id](parse(yaml))
})

test('every config example loads', () => {
  const blocks = PAGES.flatMap((page) => [...readRepositoryFile(page).matchAll(/```yaml\n(- id:[\s\S]*?)```/g)])
  const rows = blocks.flatMap(([, yaml]) => parse(yaml))
  assert.ok(rows.length >= 6)
  for (const { id, config } of rows) CONFIG_PARSERS[id](config)
})

test('every field of stats() and every skip reason is documented', () => {
  const fields = Object.values(getStats(new Telemetry())).flatMap(Object.keys)
  assert.deepEqual(
    fields.filter((field) => !configuration.includes(`\`${field}\``)),
    [],
  )
  const variants = readRepositoryFile('src/offload/routing.rs')
    .match(/pub enum SkipReason {([\s\S]*?)}/)[1]
    .match(/^ +\w+(?=,$)/gm)
  const reasons = variants.map((variant) =>
    variant
      .trim()
      .replace(/\B[A-Z]/g, '-$&')
      .toLowerCase(),
  )
  assert.ok(reasons.length > 15)
  assert.deepEqual(
    reasons.filter((reason) => !readRepositoryFile('docs/model-view.md').includes(`\`${reason}\``)),
    [],
  )
})

test('every relative link in the documentation resolves to a file and an anchor', () => {
  const listAnchors = (page) =>
    [...readRepositoryFile(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    )
  for (const page of PAGES) {
    for (const [link, file, anchor] of readRepositoryFile(page).matchAll(/]\((?!http)([^)#]*)#?([^)]*)\)/g)) {
      const target = file ? join(dirname(page), file) : page
      assert.ok(existsSync(join(ROOT, target)) && (!anchor || listAnchors(target).includes(anchor)), `${page}: ${link}`)
    }
  }
})
