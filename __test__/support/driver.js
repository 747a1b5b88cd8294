// A harness plugin that replaces the headless runner, so that a test can run more than one turn.
// It calls the default export of `config.script` and writes the return value to `config.output`.
import { randomUUID } from 'node:crypto'
import { writeFileSync } from 'node:fs'

export const name = 'test-driver'
export const inject = ['agentDefaultModel', 'agents', 'sessions', 'tools']

async function runScript(ctx, { script, output, input }) {
  await ctx.get('loader').await()
  const { provider, model } = ctx.agentDefaultModel.currentSelection()
  const agentOptions = { provider, model }

  const createAgent = (extraOptions, meta) =>
    ctx.agents.create({
      sessionId: `session-${randomUUID()}`,
      meta: { cwd: process.cwd(), ...meta },
      agentOptions,
      ...extraOptions,
    })

  /** Opens a new conversation, or resumes `resumeSessionId`. */
  const openConversation = (resumeSessionId) =>
    createConversation(resumeSessionId ? ctx.agents.resume({ resumeSessionId, agentOptions }) : createAgent())

  /** Forks `session` as the web app does: the new session starts with a copy of the log. */
  async function forkSession(session) {
    const { header } = session
    if (ctx.agents.createFromData) {
      const source = await ctx.get('sessionQuery').observeSession(header.id)
      const data = await source.data.fork(`session-${randomUUID()}`, { at: source.cursor })
      source[Symbol.dispose]()
      return ctx.agents.createFromData(data, { agentOptions })
    }
    const seed = [...(session.snapshotEvents?.() ?? session.events)]
    return header.version === 0
      ? createAgent({ seed }, { parentSession: header.id, seedLength: seed.length })
      : createAgent({ seed, inheritedEventCount: seed.length }, { parentSession: header.id, isSeeded: true })
  }

  async function createConversation(agentPromise) {
    const { agent, dispose } = await agentPromise
    await agent.whenIdle()
    return {
      agent,
      dispose,
      id: agent.session.header.id,
      async say(text) {
        agent.followup({ id: randomUUID(), role: 'user', content: [{ type: 'text', text }], source: { kind: 'user' } })
        await agent.whenIdle()
        await ctx.sessions.flush(agent.session)
      },
      async command(line) {
        const { result } = await ctx.get('commands').execute(agent, line, [], new AbortController().signal)
        await ctx.sessions.flush(agent.session)
        return result
      },
      branch: () => createConversation(forkSession(agent.session)),
    }
  }

  /** Starts the plugin `module` with `config`, and resolves to a function that unloads it. */
  async function loadPlugin(module, config) {
    const fiber = ctx.plugin(await import(module), config)
    await fiber
    return () => fiber.dispose()
  }

  const returned = await (await import(script)).default({ ctx, open: openConversation, load: loadPlugin, input })
  writeFileSync(output, JSON.stringify({ returned, stats: ctx.get('toolOffload')?.stats() }))
}

export function apply(ctx, config) {
  const exit = ctx.get('appExit')
  runScript(ctx, config).then(
    () => exit(0),
    (error) => {
      console.error(error)
      exit(1)
    },
  )
}
