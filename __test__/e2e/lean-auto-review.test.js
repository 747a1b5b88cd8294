// MCP tools under Auto review, whose reviewer refuses a tool that the request did not declare.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { CODE_MODE, createLeanEntry, createMcpEntry, FULL_ACCESS, IS_RC8, Sandbox } from '../support/harness.js'
import { callDeferredTool, getToolNames, lookUpTools } from '../support/lean.js'
import { callTool } from '../support/model.js'

const ECHO = 'mcp__everything__echo'
const options = { skip: IS_RC8 && 'rc.8 has no Auto review' }
const rows = [
  createLeanEntry({ budgetTokens: 300 }),
  createMcpEntry('everything'),
  { id: 'auto-review', name: '@deepseek-ai/dsh-experimental-auto-review' },
]

/** Detects the later protocol, which reviews a full reply through a tool. Up to 0.4.0 each call gets a text verdict. */
const isReplyLevelReview = ({ tools }) => tools.length === 1 && tools[0].name === 'verdict'
const isReview = (request) => request.system.startsWith('REVIEW_POLICY') || isReplyLevelReview(request)

/** Returns the call that `request` asks about. The scripted agent makes one call in each reply. */
function parseReviewedCall(request) {
  if (!isReplyLevelReview(request)) {
    // 0.2.1 sends one message with a labelled call. 0.4.0 sends the call as its last message.
    const pendingCall = JSON.parse(request.users.at(-1).split('PENDING_ACTION').at(-1))
    const { name, arguments: args } = pendingCall
    return { name, arguments: typeof args === 'string' ? JSON.parse(args) : args }
  }
  const elements = request.users.join('\n').matchAll(/<tool-call ([^>]*)>\s*(.*?)\s*<\/tool-call>/gs)
  const [, attributes, args] = [...elements].at(-1)
  const getAttribute = (name) => new RegExp(`${name}="(.*?)"`).exec(attributes)[1]
  const entries = [...args.matchAll(/<arg name="(\w+)" type="(\w+)">(.*?)<\/arg>/gs)].map(([, name, type, value]) => [
    name,
    type === 'string' ? value : JSON.parse(value),
  ])
  return { index: Number(getAttribute('index')), name: getAttribute('name'), arguments: Object.fromEntries(entries) }
}

function allowCall(request) {
  if (!isReplyLevelReview(request)) return { text: '{"risk":"low","decision":"allow"}' }
  const { index } = parseReviewedCall(request)
  return callTool('verdict', { verdicts: [{ index, risk: 'low', userApproval: 'direct', outcome: 'allow' }] })
}

/** Runs `steps` with a reviewer that allows every call. Returns the agent's requests and the reviewed calls. */
async function runReviewed({ steps, ...rest }) {
  const getReply = (request) => (isReview(request) ? allowCall(request) : steps.shift())
  const { requests } = await new Sandbox().run({ rows, steps: getReply, ...rest })
  const reviews = requests.filter(isReview)
  return {
    requests: requests.filter((request) => !isReview(request)),
    reviewed: reviews.map(parseReviewedCall),
    reviewsWholeReplies: reviews.some(isReplyLevelReview),
  }
}

async function runWithAutoReview({ ctx, open }) {
  const { agent, say } = await open()
  ctx.get('permissionPresets').set(agent.session, 'auto')
  await say('Go.')
}

test('under Auto review no tool is deferred, and the reviewer receives the direct call', options, async () => {
  const steps = [callTool(ECHO, { message: 'hi' })]
  const { requests, reviewed } = await runReviewed({ steps, drive: runWithAutoReview })
  assert.ok(getToolNames(requests[0]).includes(ECHO) && !getToolNames(requests[0]).includes('lean_call'))
  assert.equal(requests[1].last, 'Echo: hi')
  assert.deepEqual(
    reviewed.map(({ name, arguments: args }) => [name, args]),
    [[ECHO, { message: 'hi' }]],
  )
})

test('enabling Auto review mid-step refuses lean_call, and disabling it restores deferral', options, async () => {
  const args = { message: 'hi' }
  const steps = [
    lookUpTools(ECHO),
    callDeferredTool(ECHO, args),
    callDeferredTool(ECHO, args),
    callTool(ECHO, args),
    { text: 'done' },
    callDeferredTool(ECHO, args),
  ]
  const { requests, reviewed } = await runReviewed({
    steps,
    drive: async ({ ctx, open }) => {
      const { agent, say } = await open()
      const setPreset = (preset) => ctx.get('permissionPresets').set(agent.session, preset)
      let replyCount = 0
      ctx.on('llm/stream', (_, next) => {
        if (++replyCount === 2) setPreset('auto')
        return next()
      })
      await say('Go.')
      setPreset('danger-full-access')
      await say('Again.')
    },
  })
  const [, inFlight, staleCall, direct, afterDisabling] = requests.at(-1).results
  assert.match(inFlight, /^lean_call did not run.*directly/)
  assert.match(staleCall, /^(Error: )?lean_call did not run.*directly/)
  assert.deepEqual([direct, afterDisabling], ['Echo: hi', 'Echo: hi'])
  assert.deepEqual([reviewed.at(-1).name, reviewed.at(-1).arguments], [ECHO, args])
  assert.deepEqual(getToolNames(requests.at(-1)).sort(), getToolNames(requests[0]).sort())
})

test("a program's call to a deferred binding is reviewed and runs", options, async () => {
  const code = `console.log((await tools.${ECHO}({ message: 'hi' })).content[0].text)`
  const { requests, reviewed, reviewsWholeReplies } = await runReviewed({
    steps: [callTool('run_code', { code, description: 'Echo' })],
    env: { ...CODE_MODE, ...FULL_ACCESS },
    drive: runWithAutoReview,
  })
  assert.match(requests[0].system, /\nmcp__everything__\*: echo /)
  assert.equal(requests[1].last.trim(), 'Echo: hi')
  assert.deepEqual(
    reviewed.map(({ name }) => name),
    [reviewsWholeReplies ? 'run_code' : ECHO],
  )
})
