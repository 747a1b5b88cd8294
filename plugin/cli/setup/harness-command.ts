// Finds the `dsh` command on this machine, and builds the arguments that start it.
import { statSync } from 'node:fs'
import { delimiter, join, resolve } from 'node:path'

const IS_WINDOWS = process.platform === 'win32'
const COMMAND_FILES = IS_WINDOWS ? ['dsh.exe', 'dsh.cmd'] : ['dsh']

export interface Invocation {
  program: string
  args: string[]
  shell: boolean
}

const isFile = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isFile() === true

/** Resolves `configuredPath`, and throws if it is not a file. If it is unset, returns the first `dsh` on PATH. */
export function findHarnessCommand(configuredPath: string | undefined): string | undefined {
  if (configuredPath !== undefined) {
    if (!isFile(configuredPath)) throw new Error(`--dsh is ${configuredPath}, but there is no such file`)
    return resolve(configuredPath)
  }
  const directories = (process.env.PATH ?? '').split(delimiter)
  return directories.flatMap((directory) => COMMAND_FILES.map((name) => resolve(join(directory, name)))).find(isFile)
}

/** Returns how to run `command` with `args`. A JavaScript file runs on this Node, and a batch file through a shell. */
export function buildInvocation(command: string, args: string[]): Invocation {
  if (/\.[cm]?js$/.test(command)) return { program: process.execPath, args: [command, ...args], shell: false }
  if (!command.endsWith('.cmd')) return { program: command, args, shell: false }
  return { program: [command, ...args].map((argument) => `"${argument}"`).join(' '), args: [], shell: true }
}
