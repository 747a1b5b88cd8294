// The reported cost metrics. Each takes `{ flash, dear }`: the totals of every conversation at those two price lists.

/** Prices relative to uncached input: DeepSeek flash, and a provider whose cached input costs five times as much. */
export const PRICES = {
  flash: { input: 1, cachedInput: 0.02, output: 4 },
  dear: { input: 1, cachedInput: 0.1, output: 5 },
}
const LONG_CONVERSATION_REQUESTS = 140

const sumField = (logTotals, field) => logTotals.reduce((total, totals) => total + totals[field], 0)

export const isLong = ({ requests }) => requests >= LONG_CONVERSATION_REQUESTS

export const formatCostRatio = (logTotals) =>
  (sumField(logTotals, 'cost') / sumField(logTotals, 'stockCost')).toFixed(3)

export const METRICS = {
  Bill: ({ flash }) => formatCostRatio(flash),
  [`Bill, ${LONG_CONVERSATION_REQUESTS} requests or more`]: ({ flash }) => formatCostRatio(flash.filter(isLong)),
  'Mean context': ({ flash }) => (sumField(flash, 'context') / sumField(flash, 'stockContext')).toFixed(3),
  'Bill, cached input at 0.1': ({ dear }) => formatCostRatio(dear),
  'Worst conversation': ({ flash }) => Math.max(...flash.map(({ cost, stockCost }) => cost / stockCost)).toFixed(3),
  'Extra requests': ({ flash }) =>
    `${((100 * sumField(flash, 'extraRequests')) / sumField(flash, 'requests')).toFixed(1)}%`,
}
