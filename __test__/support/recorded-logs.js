// Loads the session logs that `scripts/fixtures/record.js` recorded on harness 0.4.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT } from './harness.js'
import { SOURCE } from './offload.js'
import { generateCode } from './scripted.js'

/** The project directory as it appears in the logs. */
export const PROJECT_PLACEHOLDER = '/project'

/** The files of the recorded project. */
export const RECORDED_FILES = {
  'worktree/big.js': SOURCE,
  ...Object.fromEntries([0, 1, 2, 3, 4, 5].map((index) => [`part${index}.js`, generateCode(`part${index}`, 90)])),
}

/** Returns the header and the events of the log `name`, with `projectDirectory` in place of the recorded one. */
export function loadRecordedLog(name, projectDirectory = PROJECT_PLACEHOLDER) {
  const log = readFileSync(join(ROOT, '__test__', 'fixtures', 'harness-0.4', `${name}.jsonl`), 'utf8')
  const escapedDirectory = JSON.stringify(projectDirectory).slice(1, -1)
  const lines = log.replaceAll(PROJECT_PLACEHOLDER, escapedDirectory).trimEnd().split('\n')
  const [header, ...events] = lines.map((line) => JSON.parse(line))
  return { header, events }
}
