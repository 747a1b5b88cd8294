// The tool results for the questions: files of published npm packages, and logs from seeded generators.
import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { formatReadResult } from '../data.js'

const CACHE_DIRECTORY = fileURLToPath(new URL('../../node_modules/.cache/questions', import.meta.url))

/** Reads `path` from the published package `spec`, which `npm pack` fetches on first use. */
export function readPackageFile(spec, path) {
  const packageDirectory = join(CACHE_DIRECTORY, spec)
  if (!existsSync(join(packageDirectory, 'package'))) {
    mkdirSync(packageDirectory, { recursive: true })
    const archive = execFileSync('npm', ['pack', '--ignore-scripts', '--silent', spec], { cwd: packageDirectory })
    execFileSync('tar', ['xzf', archive.toString().trim()], { cwd: packageDirectory })
  }
  return readFileSync(join(packageDirectory, 'package', path), 'utf8')
}

export function buildFetchResult(name, body) {
  const url = `https://example.test/${name}`
  return { tool: 'web_fetch', arguments: { url }, text: `Fetched ${url} (HTTP 200)\n\n${body}` }
}

export const buildReadResult = (path, body) => ({
  tool: 'read',
  arguments: { file_path: path },
  text: formatReadResult(path, body).text,
})

export const buildShellResult = (command, text) => ({ tool: 'bash', arguments: { command }, text })

/** Creates a pseudorandom generator from `seed`, which returns integers below a limit and items of a list. */
function createRandom(seed) {
  let state = seed
  const nextInteger = (limit) => {
    state = (state * 48271) % 2147483647
    return state % limit
  }
  return { below: nextInteger, oneOf: (items) => items[nextInteger(items.length)] }
}

const generateLines = (lineCount, buildLine) =>
  `${Array.from({ length: lineCount }, (_, index) => buildLine(index)).join('\n')}\n`
const formatTime = (seconds) => new Date(seconds * 1000).toISOString().slice(11, 19)

export function generateServiceLog() {
  const { below: nextInteger, oneOf: pickItem } = createRandom(11)
  const events = {
    3: 'INFO  config loaded from /etc/shop/api.toml, pool_size=16, region=eu-west-2',
    140: 'WARN  cache node redis-2 is unreachable, falling back to redis-1',
    260: 'INFO  deploy of build 4f9c2ab started by release-bot',
    395: 'ERROR payment for order 88213 was declined: card_expired',
    396: 'INFO  GET /api/orders/88213 200 35ms user=u417',
    520: 'INFO  GET /api/reports/export 200 9412ms user=u12',
    610: 'WARN  disk /var/lib/shop is 97% full',
    611: 'ERROR could not write invoice 5521: ENOSPC',
    700: 'INFO  user u733 changed their e-mail address',
  }
  const generateRoute = () => pickItem(['GET /api/products', 'GET /api/cart', 'POST /api/cart', 'GET /api/orders'])
  const generateRequestLine = () =>
    `INFO  ${generateRoute()}/${nextInteger(9000)} ${nextInteger(60) ? 200 : 404} ${nextInteger(300)}ms user=u${nextInteger(400)}`
  return generateLines(
    800,
    (index) => `2026-03-09 ${formatTime(50_400 + 4 * index)} ${events[index] ?? generateRequestLine()}`,
  )
}

export function generatePytestLog() {
  const { oneOf: pickItem } = createRandom(5)
  const areas = ['cart', 'auth', 'search', 'billing', 'export', 'stock']
  const verbs = ['creates', 'rejects', 'updates', 'lists', 'rounds', 'merges', 'caches']
  const nouns = ['items', 'totals', 'tokens', 'pages', 'errors', 'dates', 'names', 'limits']
  const specialLines = {
    77: 'tests/test_cart.py::test_discount_stacks FAILED',
    190: 'tests/test_search.py::test_fuzzy_ranking SKIPPED (needs elasticsearch)',
    333: 'tests/test_export.py::test_csv_header FAILED',
    401: 'tests/test_stock.py::test_reorder_point XFAIL (rounding is undecided)',
  }
  const generateDefaultLine = (index) =>
    `tests/test_${areas[Math.floor(index / 80)]}.py::test_${pickItem(verbs)}_${pickItem(nouns)}_${index}`
  const generateResultLine = (index) =>
    `${specialLines[index] ?? `${generateDefaultLine(index)} PASSED`} [${Math.floor(index / 4.8)}%]`
  return `============================= test session starts ==============================
platform linux -- Python 3.12.4, pytest-8.3.2, pluggy-1.5.0
rootdir: /srv/shop
plugins: cov-5.0.0, asyncio-0.23.8
collected 480 items

${generateLines(480, generateResultLine)}
=================================== FAILURES ===================================
_____________________________ test_discount_stacks _____________________________

    def test_discount_stacks():
        cart = Cart([Item(price=50)])
        cart.apply(Coupon(10), Coupon(2))
>       assert cart.total() == 40
E       assert 39 == 40

tests/test_cart.py:88: AssertionError
------------------------------ Captured log call -------------------------------
${generateLines(60, (index) => `WARNING  shop.rates:rates.py:31 Failed to refresh rate ${index}, using the cached one`)}_______________________________ test_csv_header ________________________________

    def test_csv_header():
>       header = export(ORDERS).splitlines()[0]

shop/export.py:19: in export
    writer.writerow(row[name] for name in COLUMNS)
E   KeyError: 'shipped_at'

============================= slowest 2 durations ==============================
4.21s call     tests/test_billing.py::test_yearly_run
0.90s setup    tests/test_auth.py::test_login
=========== 2 failed, 476 passed, 1 skipped, 1 xfailed in 31.07s ===========
[exit code: 1]`
}

export function generateDockerBuildLog() {
  const { below: nextInteger, oneOf: pickItem } = createRandom(23)
  const generatePackageName = () =>
    `lib${pickItem(['x', 'gl', 'ssl', 'z', 'pq', 'av', 'gd', 'uv'])}${pickItem(['core', 'util', 'error', 'font', 'io'])}${nextInteger(9)}`
  const generateVersion = () => `${nextInteger(9)}.${nextInteger(30)}-${nextInteger(5)}`
  const generateInstallLine = () =>
    `#6 ${nextInteger(40)}.${nextInteger(99)} ${pickItem(['Unpacking', 'Setting up'])} ${generatePackageName()} (${generateVersion()}) ...`
  return `#1 [internal] load build definition from Dockerfile
#2 [1/6] FROM docker.io/library/node:20.11-bookworm
#6 [2/6] RUN apt-get update && apt-get install -y imagemagick
${generateLines(300, generateInstallLine)}#6 41.02 Setting up imagemagick (8:6.9.11.60) ...
${generateLines(200, generateInstallLine)}#6 DONE 58.3s
#7 [3/6] RUN npm ci
#7 2.113 npm WARN deprecated request@2.88.2: request has been deprecated
#7 2.870 npm WARN deprecated uuid@3.4.0: Please upgrade to version 7 or higher
#7 19.40 added 812 packages in 19s
#7 DONE 20.1s
#8 [4/6] RUN npm run build
${generateLines(90, (index) => `#8 3.${index} dist/chunk-${nextInteger(99_999)}.js  ${nextInteger(200)}.${nextInteger(9)} kB`)}#8 7.551 cp: cannot stat 'assets/logo.svg': No such file or directory
${generateLines(90, (index) => `#8 8.${index} dist/page-${nextInteger(99_999)}.html  ${nextInteger(20)}.${nextInteger(9)} kB`)}#8 ERROR: process "/bin/sh -c npm run build" did not complete successfully: exit code: 1
[exit code: 1]`
}

export function generateChineseServiceLog() {
  const { below: nextInteger, oneOf: pickItem } = createRandom(37)
  const events = {
    2: 'INFO  [main] 服务启动完成，监听端口 8443，版本 2.7.1',
    120: 'WARN  [pool-2] 数据库连接池已满，等待 3000 毫秒',
    121: `ERROR [pool-2] 订单 A20931 提交失败
java.sql.SQLTransientConnectionException: Connection is not available
\tat com.zaxxer.hikari.pool.HikariPool.getConnection(HikariPool.java:181)
\tat shop.order.OrderDao.insert(OrderDao.java:57)`,
    300: 'INFO  [job-1] 每日对账结束，差额 12.50 元',
    410: 'INFO  [pool-1] 订单 A20931 重试成功',
    480: 'INFO  [pool-3] 查询库存 商品=7731 耗时 8120ms',
    555: 'ERROR [mq-1] 短信发送被拒绝：签名未审核',
  }
  const pickAction = () => pickItem(['查询库存 商品', '加入购物车 商品', '用户登录 编号', '浏览页面 编号'])
  const generateDefaultLine = () =>
    `INFO  [pool-${1 + nextInteger(4)}] ${pickAction()}=${nextInteger(7000)} 耗时 ${nextInteger(200)}ms`
  return generateLines(
    620,
    (index) => `2026-05-20 ${formatTime(32_400 + 5 * index)} ${events[index] ?? generateDefaultLine()}`,
  )
}
