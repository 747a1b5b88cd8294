// The alignment of the command line's tables.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { formatLines, formatTable } from '../../dist/cli/output.js'

test('formatTable counts a Chinese character as two columns', () => {
  const rows = [
    ['Server', 'Tools'],
    ['数据库服务', '3'],
    ['git', '十二'],
  ]
  assert.deepEqual(formatTable(rows), ['Server      Tools', '数据库服务      3', 'git          十二'])
})

test('formatTable counts a combining mark as zero columns', () => {
  assert.deepEqual(
    formatTable([
      ['cafe\u0301', '1'],
      ['mocha', '2'],
    ]),
    ['cafe\u0301   1', 'mocha  2'],
  )
})

test('formatTable counts a control character as the replacement character that is printed', () => {
  assert.equal(
    formatLines(
      formatTable([
        ['\x1b[1m', '1'],
        ['mocha', '2'],
      ]),
    ),
    '\uFFFD[1m   1\nmocha  2\n',
  )
})
