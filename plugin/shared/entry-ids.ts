/** The ids of the bundle's two plugin entries: the result entry and the schema entry. */
export const ENTRY_IDS = ['dsh-tool-offload', 'lean-mode'] as const

export type EntryId = (typeof ENTRY_IDS)[number]
