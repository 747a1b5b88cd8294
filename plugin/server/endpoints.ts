// Validates each request from the page, and dispatches it to its handler.
import * as v from 'valibot'
import { native, toLines } from '../../index.js'
import { listAllToolNames } from '../host/inventory.js'
import { type Endpoint, type Endpoints, PRICE_KEYS, type SavingsHistory } from '../shared/protocol.js'
import type { HarnessState } from './harness.js'
import { getStatus } from './status.js'
import { getConversationView } from './views.js'

const stringSchema = v.pipe(v.string(), v.maxLength(1000))
const sessionPayloadSchema = v.object({ session: stringSchema })

/** Validates only the types. The config schemas of the plugin entries validate the values. */
const changesSchema = v.partial(
  v.strictObject({
    enabled: v.boolean(),
    repeats: v.boolean(),
    fold: v.boolean(),
    worker: v.nullable(v.object({ provider: v.nullable(stringSchema), model: v.nullable(stringSchema) })),
    servers: v.record(stringSchema, v.boolean()),
    prices: v.record(v.picklist(PRICE_KEYS), v.nullable(v.union([v.number(), stringSchema]))),
    schemas: v.boolean(),
    pin: v.array(stringSchema),
  }),
)

type EndpointHandlers = {
  [Name in Endpoint]: (harness: HarnessState, payload: unknown) => Promise<ReturnType<Endpoints[Name]>>
}

/** Imports the settings module lazily: its YAML parser takes longer to load than all other modules together. */
const loadSettings = () => import('./settings.js')

const HANDLERS: EndpointHandlers = {
  status: (harness, payload) => getStatus(harness, v.parse(sessionPayloadSchema, payload).session),
  cuts: async (harness, payload) =>
    (await getConversationView(harness, v.parse(sessionPayloadSchema, payload).session)).omissions,
  async seen(harness, payload) {
    const { session, seq } = v.parse(v.object({ session: stringSchema, seq: v.number() }), payload)
    return (await getConversationView(harness, session)).readVisibleText(seq)
  },
  tool: (harness, payload) => resolveTool(harness, v.parse(v.object({ name: stringSchema }), payload).name),
  settings: async (harness) => (await loadSettings()).readSettings(harness),
  save: async (harness, payload) => (await loadSettings()).saveSettings(harness, v.parse(changesSchema, payload)),
  history: readHistory,
}

export const handleRequest = (harness: HarnessState, endpoint: Endpoint, payload: unknown): Promise<unknown> =>
  HANDLERS[endpoint](harness, payload)

async function resolveTool({ ctx }: HarnessState, requestedName: string): Promise<string | null> {
  const toolList = new (native().ToolList)()
  toolList.addTools(toLines(listAllToolNames(ctx).map((name) => ({ name, description: '', parameters: {} }))))
  return (await toolList.resolveName(requestedName)).resolved ?? null
}

/** Reads the full ledger, off the event loop. The page requests it only when the settings card is opened or saved. */
async function readHistory({ pluginStatuses }: HarnessState): Promise<SavingsHistory | null> {
  const telemetry = pluginStatuses.get('dsh-tool-offload')?.services?.telemetry
  if (!telemetry?.ledgerRoot) return null
  telemetry.flush()
  const { unit, total, conversations, days } = await native().readLedgerSummary(
    telemetry.ledgerRoot,
    telemetry.prices,
    0,
  )
  return { unit, total, conversations, days: days.map(({ name, net }) => ({ day: name, saved: net.cost })) }
}
