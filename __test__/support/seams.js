// Changes a real, running harness the way a later release might. This module runs inside the harness.
//
// The harness still needs most of its own members and events, so a change applies only when the plugin is the caller.

const CURRENT_FILE = 'support/seams.js'

/** Returns whether the nearest stack frame outside Cordis and this module is in the plugin's bundle. */
function isCalledByPlugin() {
  const frames = new Error().stack.split('\n').filter((frame) => /:\d+:\d+\)?$/.test(frame))
  return frames.find((frame) => !frame.includes('/cordis/') && !frame.includes(CURRENT_FILE))?.includes('/dist/rows/')
}

const unwrapService = (service) => service[Symbol.for('cordis.original')] ?? service

/** Makes the plugin read `replacement`, by default `undefined`, for each of `names` on `object`. */
function replaceMembers(object, names, replacement) {
  const target = unwrapService(object)
  for (const name of names.filter((name) => name in target)) {
    let owner = target
    while (!Object.hasOwn(owner, name)) owner = Object.getPrototypeOf(owner)
    const { get, value } = Object.getOwnPropertyDescriptor(owner, name)
    Object.defineProperty(target, name, {
      configurable: true,
      get() {
        if (isCalledByPlugin()) return replacement
        return get ? get.call(this) : value
      },
    })
  }
}

/** Routes every call of `object[name]` through `wrapper`, which receives the bound original first. */
function wrapMember(object, name, wrapper) {
  const target = unwrapService(object)
  const original = target[name]
  target[name] = function wrapped(...args) {
    return wrapper(original.bind(this), ...args)
  }
}

/** Passes each listener that the plugin registers, with its event's name, through `transform`. */
function transformListeners(ctx, transform) {
  wrapMember(Object.getPrototypeOf(unwrapService(ctx.events)), 'on', (on, name, listener, options) =>
    isCalledByPlugin() ? on(...transform(name, listener), options) : on(name, listener, options),
  )
}

const renameEvent = (ctx, renamed) =>
  transformListeners(ctx, (name, listener) => [name === renamed ? `${name}-renamed` : name, listener])

/** Calls the plugin's listeners of `event` through `wrapper`, which receives the listener first. */
const wrapListeners = (ctx, event, wrapper) =>
  transformListeners(ctx, (name, listener) => [
    name,
    name === event ? (...args) => wrapper(listener, ...args) : listener,
  ])

/** Calls `visit` with each new session. */
function onSession(ctx, visit) {
  ctx.on('agent/created', ({ agent }) => void visit(agent.session))
}

/** Passes each log event through `transform` before the plugin receives it. */
function transformLogEvents(ctx, transform) {
  wrapListeners(ctx, 'session/event', (listener, session, event) => listener(session, transform(event)))
  onSession(ctx, (session) => {
    const readEvents = session.snapshotEvents?.bind(session) ?? (() => session.events)
    session.snapshotEvents = (...args) => (isCalledByPlugin() ? readEvents().map(transform) : readEvents(...args))
  })
}

/** Rewrites each checkpoint with `transform` before it is logged. */
function transformCheckpoints(ctx, transform) {
  onSession(ctx, (session) =>
    wrapMember(session, 'append', (append, type, data, ...rest) => {
      const isCheckpoint = type === 'user/message' && rest[0]?.surfaceOp?.op === 'replace'
      return append(type, isCheckpoint ? transform(data) : data, ...rest)
    }),
  )
}

/** Adds a `tools/post-execute` listener that rewrites the text of each result, outside or inside the plugin's. */
function transformResults(ctx, transform, options) {
  async function rewriteResult(_, result, next) {
    const decision = await next()
    return { ...decision, content: [{ type: 'text', text: transform((decision.content ?? result.content)[0].text) }] }
  }
  ctx.on('tools/post-execute', rewriteResult, options)
}

const buildTextContent = (text) => [{ type: 'text', text }]

/** Each change, by name. It runs before the plugin loads, and may return a function to run afterwards. */
export const SEAM_BREAKERS = {
  'the root context is not exposed': (ctx) =>
    replaceMembers(ctx[Symbol.for('cordis.root')] ?? ctx.root, [Symbol.for('cordis.root'), 'root']),
  'a session does not list its events': (ctx) =>
    onSession(ctx, (session) => replaceMembers(session, ['snapshotEvents', 'events'])),
  'session.requestHeader is removed': (ctx) => onSession(ctx, (session) => replaceMembers(session, ['requestHeader'])),
  'every event has a new first argument, and the others are reversed': (ctx) =>
    transformListeners(ctx, (name, listener) => [name, (...args) => listener('new', ...args.reverse())]),
  'session/event is renamed': (ctx) => renameEvent(ctx, 'session/event'),
  'the checkpoint has another frame': (ctx) =>
    transformCheckpoints(ctx, (data) => ({
      ...data,
      content: buildTextContent(`Earlier, in <notes>: <notes>${data.content[1].text}</notes>`),
    })),
  'each result is wrapped in lines': (ctx) => () =>
    transformResults(ctx, (text) => `<output>\n${text}\n</output>`, { prepend: true }),
  'the frame of a read is reworded': (ctx) => () =>
    transformResults(ctx, (text) => text.replace(/^<path>(.*)<\/path>\n.*\n<content>/, 'File $1:')),

  'tools cannot be looked up': (ctx) => replaceMembers(ctx.tools, ['get', 'getRegistration']),
  'tools/pre-execute is renamed': (ctx) => renameEvent(ctx, 'tools/pre-execute'),
  'tools/post-execute is renamed': (ctx) => renameEvent(ctx, 'tools/post-execute'),
  'a result has no content field': (ctx) =>
    wrapListeners(ctx, 'tools/post-execute', (listener, exec, { content, ...rest }, next) =>
      listener(exec, { ...rest, blocks: content }, next),
    ),
  'replaced content is ignored': (ctx) =>
    wrapListeners(ctx, 'tools/post-execute', async (listener, ...args) => {
      const { content: _, ...decision } = await listener(...args)
      return decision
    }),
  'each result has a prefix in its first line': (ctx) => () =>
    transformResults(ctx, (text) => (text.startsWith('[excerpt') ? `Output: ${text}` : text), { prepend: true }),
  'assistant/message is renamed in the log': (ctx) =>
    transformLogEvents(ctx, (event) => (event.type === 'assistant/message' ? { ...event, type: 'reply' } : event)),

  'agent/pre-step is renamed': (ctx) => renameEvent(ctx, 'agent/pre-step'),
  'agent/pre-step has no agent': (ctx) =>
    wrapListeners(ctx, 'agent/pre-step', (listener, { agent, ...rest }, next) =>
      listener({ ...rest, owner: agent }, next),
    ),
  'compactRegion is removed': (ctx) => replaceMembers(ctx.get('compaction'), ['compactRegion']),
  'summarize is removed': (ctx) => replaceMembers(ctx.get('compaction'), ['summarize']),
  'compactRegion takes the agent first': (ctx) =>
    wrapMember(ctx.get('compaction'), 'compactRegion', (compact, agent, first, last, signal) =>
      compact(first, last, agent, signal),
    ),
  'the checkpoint quotes the folded messages': (ctx) =>
    transformCheckpoints(ctx, (data) => ({
      ...data,
      content: [...data.content, ...buildTextContent('A quoted line.\n'.repeat(200))],
    })),
  'a replacement has another shape in the log': (ctx) =>
    transformLogEvents(ctx, ({ surfaceOp, ...event }) => ({ ...event, operation: surfaceOp })),

  'tools.execute is removed': (ctx) => replaceMembers(ctx.tools, ['execute']),
  'tools.execute takes another input': (ctx) =>
    replaceMembers(ctx.tools, ['execute'], async ({ batch }) => batch.calls),
  'systemPrompt.assemble is removed': (ctx) => replaceMembers(ctx.get('systemPrompt'), ['assemble']),
  'the agent loop bypasses systemPrompt.assemble': (ctx) => () =>
    Reflect.deleteProperty(unwrapService(ctx.get('systemPrompt')), 'assemble'),
  'the assembly has no tools field': (ctx) => {
    const renameField = (from, to) =>
      wrapMember(ctx.get('systemPrompt'), 'assemble', async (assemble, ...args) => {
        const { [from]: value, ...assembly } = await assemble(...args)
        return { ...assembly, [to]: value }
      })
    renameField('tools', 'declarations')
    return () => renameField('declarations', 'tools')
  },
  'edits to the tools are ignored': (ctx) => {
    let originalTools
    wrapMember(ctx.get('systemPrompt'), 'assemble', async (assemble, ...args) => {
      const assembly = await assemble(...args)
      originalTools = structuredClone(assembly.tools)
      return assembly
    })
    return () =>
      wrapMember(ctx.get('systemPrompt'), 'assemble', async (assemble, ...args) => ({
        ...(await assemble(...args)),
        tools: originalTools,
      }))
  },
  'system-prompt/assemble is renamed': (ctx) => renameEvent(ctx, 'system-prompt/assemble'),

  'a denial is ignored': (ctx) =>
    wrapListeners(ctx, 'tools/pre-execute', async (listener, ...args) => {
      const decision = await listener(...args)
      return decision.kind === 'deny' ? { kind: 'allow' } : decision
    }),
  'the SDK section has another format': (ctx) => () =>
    ctx.on('system-prompt/assemble', async (_, __, next) => {
      const assembly = await next()
      const reformat = (text) =>
        text.replaceAll('```ts', '```typescript').replace('interface ToolArgsMap', 'type Args =')
      return {
        ...assembly,
        sections: assembly.sections.map((section) => ({ ...section, text: reformat(section.text) })),
      }
    }),
  'a change of directory is not logged under a known type': (ctx) =>
    transformLogEvents(ctx, (event) => (event.type.endsWith('/change') ? { ...event, type: 'moved' } : event)),
}

/** A `drive` function for `Sandbox.run`: applies the change `input.seam`, loads `input.rows`, and runs one turn. */
export async function runWithBrokenSeam({ ctx, open, load, input }) {
  const { SEAM_BREAKERS } = await import(input.module)
  const afterLoad = SEAM_BREAKERS[input.seam](ctx)
  for (const { name, config } of input.rows) await load(name, config)
  afterLoad?.()
  await (await open()).say(input.task)
}
