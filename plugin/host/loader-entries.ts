// Lists the plugin entries of the running profile.
import type { Context, LoaderEntry } from './types.js'

export const listLoaderEntries = (ctx: Context): LoaderEntry[] => [
  ...(ctx.get<{ entries?(): Iterable<LoaderEntry> }>('loader')?.entries?.() ?? []),
]
