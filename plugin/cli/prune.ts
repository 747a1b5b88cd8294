// `prune`: deletes old originals.
import { StoreDirectory } from '../runtime/store.js'
import { formatCount } from '../shared/format.js'
import { type CommandOutput, formatLines } from './output.js'
import type { ConfigOptions } from './setup/profiles.js'
import { findStoreDirectory } from './setup/settings.js'

export async function runCommand({
  olderThan,
  dryRun = false,
  ...configOptions
}: ConfigOptions & { olderThan: number; dryRun?: boolean }) {
  const store = await findStoreDirectory(configOptions)
  const { files, bytes } = await new StoreDirectory(store).prune(olderThan, { dryRun })
  const text = `${dryRun ? 'Would delete' : 'Deleted'} ${formatCount(files, 'original')} (${formatCount(bytes, 'byte')}) from ${store}.`
  return { data: { store, files, bytes, dryRun }, text: formatLines([text]) } satisfies CommandOutput
}
