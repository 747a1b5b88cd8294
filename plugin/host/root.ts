// Finds the root of the host's context tree, and keeps state that all plugin entries under one root share.
import type { Context } from './types.js'

const ROOT_SYMBOL = Symbol.for('cordis.root')

/** Returns the root context, which outlives every plugin entry, or `undefined` if the host exposes none. */
export function findRootContext(ctx: Context): Context | undefined {
  try {
    // Hosts before 0.2.3 have the property `root`. Later hosts throw when it is read.
    return Reflect.get(ctx, ROOT_SYMBOL) ?? Reflect.get(ctx, 'root')
  } catch {
    return undefined
  }
}

/** Returns a function that calls `create` once for each host, and returns that value for every context of the host. */
export function memoizePerHost<Value>(create: (root: Context) => Value): (ctx: Context) => Value {
  const values = new WeakMap<object, Value>()
  return (ctx) => {
    const root = findRootContext(ctx)
    // Without a root, the hosts of a process are indistinguishable, and share one value.
    const key = root ?? globalThis
    const value = values.get(key) ?? create(root ?? ctx)
    values.set(key, value)
    return value
  }
}
