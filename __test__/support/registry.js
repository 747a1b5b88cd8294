// A read-only npm registry on loopback, which serves the tarballs in one directory.
import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'

export async function startRegistry(directory) {
  const bodies = new Map()
  const server = createServer(({ url }, response) => {
    const body = bodies.get(decodeURIComponent(url.slice(1)))
    response.writeHead(body ? 200 : 404, { 'cache-control': 'no-store' }).end(body)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const url = `http://127.0.0.1:${server.address().port}/`

  const packages = new Map()
  for (const file of readdirSync(directory)) {
    const runTar = (...args) => execFileSync('tar', args, { cwd: directory, encoding: 'utf8' })
    const manifest = JSON.parse(runTar('-xzOf', file, 'package/package.json'))
    const { name, version } = manifest
    const tarball = readFileSync(join(directory, file))
    const dist = { tarball: url + file, integrity: `sha512-${createHash('sha512').update(tarball).digest('base64')}` }
    // pnpm does not install a release that is less than a day old.
    const time = { [version]: new Date(0).toISOString() }
    const versions = { [version]: { ...manifest, dist } }
    bodies.set(file, tarball).set(name, JSON.stringify({ name, 'dist-tags': { latest: version }, versions, time }))
    packages.set(name, { manifest, files: runTar('-tzf', file).trim().split(/\r?\n/) })
  }
  return { url, packages, close: () => server.close().closeAllConnections() }
}
