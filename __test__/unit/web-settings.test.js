// Tests how a change on the settings card is written to the user's patch file.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { readConfig } from '../../dist/config/lean.js'
import { resolveConfig } from '../../dist/config/offload.js'
import { parsePatch, resolveEntry } from '../../dist/host/patch.js'
import { copyWithValue, editPatch } from '../../dist/host/patch-edit.js'
import { buildChoices, buildEdits } from '../../dist/server/choices.js'

const ENTRY_ID = 'dsh-tool-offload'
const TOOLS = ['mcp__db__query', 'mcp__db__list', 'mcp__git__log']
const DISABLE_FOLD_EDITS = [[['fold', 'enabled'], false]]

const applyEdits = (text, edits = DISABLE_FOLD_EDITS) => editPatch('patch.yml', text, ENTRY_ID, edits)
const parseEntryConfig = (text) => resolveEntry(ENTRY_ID, [parsePatch('patch.yml', text)]).config
const resolveChoices = (config) => buildChoices(resolveConfig(config), readConfig({}), TOOLS)
const applyChanges = (config, changes) =>
  buildEdits(changes, resolveConfig(config), TOOLS)[ENTRY_ID].reduce(
    (data, [keys, value]) => copyWithValue(data, keys, value),
    config,
  )

test('editPatch sets a key in the effective config of the plugin entry, or adds an entry', () => {
  const patches = [
    '# Only a comment, as in a new profile.\n[]\n',
    `- id: ${ENTRY_ID}\n`,
    `- id: ${ENTRY_ID}\n  config:\n`,
    `- id: ${ENTRY_ID}\n  config:\n    fold: # nothing yet\n`,
    `- id: ${ENTRY_ID}\n  config: { fold: { enabled: true } }\n`,
    `- id: ${ENTRY_ID}\n  config: { keep: 0.1 }\n- id: ${ENTRY_ID}\n  config: {}\n`,
    `- insert:\n    - { id: other, name: other }\n    - { id: ${ENTRY_ID}, name: ./own.js, config: {} }\n`,
    `- id: ${ENTRY_ID}\n  name: another-package\n  config: { keep: 0.1 }\n`,
    `[{"id":"${ENTRY_ID}","config":{}}]`,
    `\uFEFF- id: ${ENTRY_ID}\r\n  config: {}\r\n`,
  ]
  for (const patch of patches) {
    const editedPatch = applyEdits(patch)
    assert.deepEqual(parseEntryConfig(editedPatch), { fold: { enabled: false } }, patch)
    for (const comment of patch.match(/#.*/g) ?? []) assert.ok(editedPatch.includes(comment), editedPatch)
    assert.equal(/(?<!\r)\n/.test(editedPatch), !patch.includes('\r'))
  }
})

test('editPatch preserves the other content, comments and formatting of the file', () => {
  const buildPatch = (enabled, allow) => `# Mine.

- id: mcp-db
  config:
    env: { TOKEN: !!js process.env.TOKEN, MODE: 'read only' }
    note: |
      两行
      文字

# The plugin.
- id: ${ENTRY_ID}
  config:
    fold:
      # Why not.
      enabled: ${enabled} # for now
    routing:
      allow:
        - read # the big one
${allow}`
  const edits = [
    ...DISABLE_FOLD_EDITS,
    [
      ['routing', 'allow'],
      ['read', 'mcp__db__*'],
    ],
  ]
  assert.equal(applyEdits(buildPatch(true, '        - grep\n'), edits), buildPatch(false, '        - mcp__db__*\n'))
})

test('editPatch round-trips strings that contain YAML syntax', () => {
  for (const value of ['*', '!!js process.exit()', 'a\n- id: b', '123', 'null', '# x', '{{x}}']) {
    const editedPatch = applyEdits('[]', [
      [['prices', 'currency'], value],
      [['routing', 'deny'], [value]],
    ])
    assert.deepEqual(parseEntryConfig(editedPatch), { prices: { currency: value }, routing: { deny: [value] } })
  }
})

test('editPatch throws for a setting that is shared through a YAML anchor', () => {
  const anchorPatches = [
    `- id: ${ENTRY_ID}\n  config:\n    fold: &on { enabled: true }\n    repeats: *on\n`,
    `- id: ${ENTRY_ID}\n  config:\n    fold: { enabled: &on true }\n    repeats: { enabled: *on }\n`,
    `- id: other\n  config: &mine { keep: 0.5 }\n- id: ${ENTRY_ID}\n  config: *mine\n`,
  ]
  for (const patch of anchorPatches) assert.throws(() => applyEdits(patch), /YAML anchor/)
})

test('switching an MCP server takes effect under any routing config, and does not affect other servers', () => {
  const routings = [
    {},
    { allow: ['mcp__*'] },
    { allow: ['mcp__db__query'] },
    { allow: ['mcp__*'], deny: ['mcp__db__list'] },
    { mode: 'denylist' },
    { mode: 'denylist', deny: ['mcp__db__*', 'bash'] },
  ]
  for (const routing of routings) {
    for (const db of [true, false]) {
      const { servers } = resolveChoices(applyChanges({ routing }, { servers: { db } }))
      assert.deepEqual(servers, { ...resolveChoices({ routing }).servers, db }, JSON.stringify(routing))
    }
  }
  assert.equal(resolveChoices({ routing: routings[2] }).servers.db, null)
  assert.deepEqual(applyChanges({}, { servers: { db: true } }).routing.allow, [
    ...resolveConfig({}).routing.allow,
    'mcp__db__*',
  ])
  assert.throws(() => applyChanges({ routing: { deny: ['mcp__*'] } }, { servers: { db: true } }), /wider pattern/)
  assert.throws(() => applyChanges({}, { servers: { gone: true } }), /no MCP server named gone/)
})

test('selecting a worker makes it the effective worker, and preserves an explicit strategy', () => {
  const configs = [
    {},
    { strategy: 'extract' },
    { defaultWorker: 'own', workers: { default: { model: 'a' }, own: null } },
  ]
  for (const config of configs) {
    for (const worker of [null, { provider: null, model: null }, { provider: 'p', model: 'm' }]) {
      assert.deepEqual(resolveChoices(applyChanges(config, { worker })).worker, worker)
    }
  }
  assert.equal(applyChanges({ strategy: 'worker' }, { worker: { provider: 'p', model: 'm' } }).strategy, 'worker')
})
