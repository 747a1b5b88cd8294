// The config parser of each plugin entry, for code that validates a config outside that entry.
import { readConfig } from './lean.js'
import { resolveConfig } from './offload.js'

export const CONFIG_PARSERS = { 'dsh-tool-offload': resolveConfig, 'lean-mode': readConfig }
