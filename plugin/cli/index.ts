#!/usr/bin/env node
// The `dsh-tool-offload` command. Subcommands are imported lazily, so that none adds to another's startup time.
import { Command, Option } from 'commander'
import { getErrorMessage } from '../shared/values.js'
import { parseAge, parseNumber, parseShare, parseText, parseTimestamp } from './arguments.js'
import { manifest } from './manifest.js'
import { type CommandOutput, printNote, printOutput } from './output.js'

const PROGRAM_NAME = 'dsh-tool-offload'

const program = new Command(PROGRAM_NAME)
  .description('See what the plugin would save you or has saved, try it on your own files, and check its setup.')
  .version(manifest.version)
  .configureOutput({ outputError: (message) => printNote(`${PROGRAM_NAME}: ${message.replace(/^error: /, '')}`) })

const appendOptionValue = (value: string, previousValues: string[] = []): string[] => [...previousValues, value]

function addSubcommand(usage: string, description: string): Command {
  return program.command(usage).description(description).option('--json', 'print one JSON object')
}

/** Adds a subcommand with `usage` and `description`, and with the options that select the harness's config. */
function addConfigSubcommand(usage: string, description: string): Command {
  return addSubcommand(usage, description)
    .option('--profile <name>', 'the harness profile (default: all that have the plugin)')
    .option('--patch <file>', 'an overlay that you pass to dsh; may be repeated', appendOptionValue)
}

const addStoreSubcommand = (usage: string, description: string): Command =>
  addConfigSubcommand(usage, description).option(
    '--store <folder>',
    'the folder of the originals and the ledger (default: store.root)',
    parseText,
  )

/** Adds the options for cost reports to `command`. */
function addCostOptions(command: Command): Command {
  command
    .option('--since <when>', 'an age such as 7d, or a day such as 2026-11-30 (default: all there is)', parseTimestamp)
    .option('--html <file>', 'also write one offline page with charts', parseText)
    .optionsGroup("Prices per million tokens (default: the row's prices, or else DeepSeek's list):")
    .option('--currency <name>', 'what the prices are in', parseText)
  for (const priceName of ['input', 'cached-input', 'cache-write', 'output', 'worker-input', 'worker-output']) {
    command.addOption(
      new Option(`--${priceName}-price <price>`, `of ${priceName.replace('-', ' ')}`).argParser(parseNumber),
    )
  }
  return command
}

function registerAction(
  command: Command,
  loadModule: () => Promise<{ runCommand(...args: never[]): Promise<CommandOutput> }>,
): void {
  command.action(async (...args) =>
    printOutput(await (await loadModule()).runCommand(...(args as never[])), command.opts().json),
  )
}

registerAction(
  addSubcommand('shrink [file]', 'print the excerpt of a file or of stdin, with the figures on stderr')
    .requiredOption('--task <text>', 'what the text is wanted for', parseText)
    .option('--keep <share>', 'how much to keep, as 0.25 or 25% (default: 0.25)', parseShare)
    .option('--name <name>', "the text's file name, which tells its kind (default: the file's own)"),
  () => import('./shrink.js'),
)

registerAction(
  addStoreSubcommand(
    'lean [files...]',
    'count the tokens of your own tools, or of tool lists, before and after shrinking',
  )
    .option('--sessions [folder]', 'take the tools from the newest session log, as with no files and nothing on stdin')
    .option('--level <level>', 'auto, compact, deferred or contract (default: auto)')
    .option('--budget-tokens <count>', 'what auto may spend (default: 3000)', parseNumber)
    .option(
      '--include <glob>',
      'the tools to shrink; may be repeated (default: mcp__*, or * if none is)',
      appendOptionValue,
    )
    .option('--pin <glob>', 'the tools that are never deferred; may be repeated', appendOptionValue)
    .option(
      '--server <name>',
      "take the tools as this MCP server's (default for tools/list: the file's name)",
      parseText,
    )
    .option('--show', 'print what the model would see'),
  () => import('./lean.js'),
)

registerAction(
  addCostOptions(
    addConfigSubcommand('estimate', 'replay your own session logs, and show what the plugin would have saved').option(
      '--sessions <folder>',
      "the harness's session logs (default: $DSH_HOME/sessions)",
      parseText,
    ),
  ),
  () => import('./estimate/index.js'),
)

registerAction(
  addCostOptions(addStoreSubcommand('report', 'show what the plugin has saved, by day and by tool')),
  () => import('./report/index.js'),
)

registerAction(
  addStoreSubcommand('doctor', 'check the binary, the profiles, the config and the store')
    .option('--live', 'also run a scripted turn on your harness, with no key and no upload, and check each feature')
    .option('--dsh <path>', 'the harness command (default: the first dsh on PATH)', parseText),
  () => import('./doctor.js'),
)

registerAction(
  addStoreSubcommand('prune', 'delete old originals, which can then no longer be recalled')
    .requiredOption('--older-than <age>', 'such as 30d; the units are h, d and w', parseAge)
    .option('--dry-run', 'only count them'),
  () => import('./prune.js'),
)

function reportError(error: unknown): void {
  printNote(`${PROGRAM_NAME}: ${getErrorMessage(error)}`)
  process.exitCode = 1
}

// EPIPE is not an error: a consumer such as `head` may close the pipe early.
process.stdout.on('error', (error: NodeJS.ErrnoException) => error.code === 'EPIPE' || reportError(error))
process.stderr.on('error', () => undefined)

await program.parseAsync().catch(reportError)
