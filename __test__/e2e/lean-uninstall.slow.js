// A Lean mode conversation across a real install and uninstall in the web profile.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { ROOT } from '../support/harness.js'
import { InstallSandbox, MANIFEST } from '../support/install.js'
import { getToolNames } from '../support/lean.js'
import { waitUntil, withWeb } from '../support/web.js'

test('a Lean mode conversation resumes with unmodified tools after the plugin is removed', async () => {
  const sandbox = new InstallSandbox()
  async function runPluginCommand(...args) {
    const { code, stdout, stderr } = await sandbox.runDsh(['plugin', '--profile', 'web', ...args])
    assert.equal(code, 0, stdout + stderr)
  }

  await runPluginCommand('add', ROOT)
  const { id, lean: leanRequest } = await withWeb(sandbox, {}, async (web) => {
    await waitUntil(async () => (await web.listPresets()).some(({ id }) => id === 'lean'))
    const id = await web.open()
    await web.selectPreset(id, 'lean')
    return { id, lean: await web.say(id, 'Go.') }
  })
  await runPluginCommand('remove', MANIFEST.name)
  const baselineRequest = await withWeb(sandbox, {}, (web) => web.say(id, 'Again.'))

  assert.deepEqual(
    getToolNames(baselineRequest),
    getToolNames(leanRequest).filter((name) => name !== 'offload_recall'),
  )
  assert.ok(JSON.stringify(leanRequest.tools).length < 0.7 * JSON.stringify(baselineRequest.tools).length)
  assert.equal(baselineRequest.users[0], 'Go.')
})
