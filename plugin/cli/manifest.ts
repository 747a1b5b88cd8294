// The root directory and the package.json of this package.
import { createRequire } from 'node:module'
import { resolve } from 'node:path'
import { fileURLToPath } from 'node:url'

export const PACKAGE_DIRECTORY = resolve(fileURLToPath(new URL('../..', import.meta.url)))

export const manifest: { name: string; version: string; engines: { dsh: string } } = createRequire(import.meta.url)(
  '../../package.json',
)
