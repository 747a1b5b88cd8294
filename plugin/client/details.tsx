// The popover of the status line: problems, the metrics of `/offload`, omissions, and the on/off switch.
import { useState } from 'react'
import { buildContextChart } from '../shared/charts.js'
import { formatInteger } from '../shared/format.js'
import { computeBills, createCostFormatter, listCostItems } from '../shared/metrics.js'
import type { ConversationStatus, WebOmission } from '../shared/protocol.js'
import { getErrorMessage } from '../shared/values.js'
import { runCommand } from './app.js'
import { Chart, Icon, Switch } from './components.js'
import { useApp, useMessages } from './context.js'
import { formatOmissionSource } from './model-view-dialog.js'
import { refreshAllSessions } from './session-poller.js'

interface DetailsProps {
  session: string
  status: ConversationStatus
  omissions: WebOmission[]
  onOpen(dialog: WebOmission | 'settings'): void
}

export function StatusDetails({ session, status, omissions, onOpen }: DetailsProps) {
  const messages = useMessages()
  const { figures: metrics, problems, notices } = status
  const hasMetrics = metrics !== null && metrics.total.counts.requests > 0
  return (
    <>
      <header>
        <h2>{messages.name}</h2>
        <button type="button" className="offload-quiet" onClick={() => onOpen('settings')}>
          {messages.details.settings}
        </button>
      </header>
      <div className="offload-details-body">
        {problems.map((problem) => (
          <p key={messages.problem(problem)} className="offload-problem" role="alert">
            <Icon name="warning" />
            <span>{messages.problem(problem)}</span>
          </p>
        ))}
        {hasMetrics ? (
          <CostSummary {...metrics} />
        ) : (
          metrics && <p className="offload-hint">{messages.details.nothingYet}</p>
        )}
        {omissions.length > 0 && <OmissionList omissions={omissions} onOpen={onOpen} />}
        {hasMetrics && <CountList title={messages.details.leftWhole} rows={messages.reasons(metrics.total)} />}
        {notices.length > 0 && (
          <details>
            <summary>{messages.details.notices(notices.length)}</summary>
            {notices.map((notice) => (
              <p key={notice} className="offload-hint">
                {notice}
              </p>
            ))}
          </details>
        )}
      </div>
      <ConversationSwitch session={session} status={status} />
    </>
  )
}

function CostSummary({ unit, total, contexts }: NonNullable<ConversationStatus['figures']>) {
  const messages = useMessages()
  const { stock: baselineCost, paid: billedCost } = computeBills(total)
  const formatCostValue = createCostFormatter(unit, Math.max(Math.abs(total.gross.cost), Math.abs(total.net.cost)))
  const formatCostDelta = (savedCost: number): string =>
    savedCost > 0 ? `−${formatCostValue(savedCost)}` : `+${formatCostValue(-savedCost)}`
  const { requests, schemaTokensBefore: tokensBefore, schemaTokensAfter: tokensAfter } = total.lean
  return (
    <>
      <p className="offload-verdict">{messages.verdict(unit, total)}</p>
      <dl className="offload-sums">
        <SummaryRow name={messages.details.without(unit)} value={formatCostValue(baselineCost)} />
        {listCostItems(total).map(({ item, sign }) => (
          <SummaryRow
            key={item}
            name={messages.items[item]}
            value={formatCostDelta(sign * total[item].cost)}
            isLineItem
          />
        ))}
        <SummaryRow name={messages.details.paid(unit)} value={formatCostValue(billedCost)} />
      </dl>
      {contexts.length > 1 && <Chart shape={buildContextChart(contexts, messages.contextChart)} />}
      <p className="offload-hint">
        {messages.sentences([
          messages.deeds(total),
          messages.details.context(total),
          tokensAfter < tokensBefore && messages.details.tools(tokensAfter / requests, tokensBefore / requests),
          messages.priceNote(unit),
        ])}
      </p>
    </>
  )
}

const SummaryRow = ({ name, value, isLineItem }: { name: string; value: string; isLineItem?: boolean }) => (
  <div className={isLineItem ? 'part' : undefined}>
    <dt>{name}</dt>
    <dd>{value}</dd>
  </div>
)

function CountList({ title, rows }: { title: string; rows: [string, number][] }) {
  if (rows.length === 0) return null
  return (
    <details>
      <summary>{title}</summary>
      <dl className="offload-sums">
        {rows.map(([name, count]) => (
          <SummaryRow key={name} name={name} value={formatInteger(count)} isLineItem />
        ))}
      </dl>
    </details>
  )
}

/** Lists `omissions`, newest first. Later harnesses collapse the rows of a finished turn, so this is a shortcut. */
function OmissionList({ omissions, onOpen }: Omit<DetailsProps, 'session' | 'status'>) {
  const messages = useMessages()
  return (
    <details>
      <summary>{messages.details.cuts(omissions.length)}</summary>
      <ul className="offload-cuts">
        {omissions.toReversed().map((omission) => (
          <li key={omission.seq}>
            <button type="button" className="offload-quiet" onClick={() => onOpen(omission)}>
              <span>{formatOmissionSource(omission, messages)}</span> <span>{messages.size(omission)}</span>
            </button>
          </li>
        ))}
      </ul>
    </details>
  )
}

function ConversationSwitch({
  session,
  status: { switch: state, isSubagent },
}: Pick<DetailsProps, 'session' | 'status'>) {
  const app = useApp()
  const messages = useMessages()
  const [errorMessage, setErrorMessage] = useState<string>()
  function setOffloadEnabled(isOn: boolean): void {
    setErrorMessage(undefined)
    runCommand(app, session, `/offload ${isOn ? 'on' : 'off'}`).then(refreshAllSessions, (error) =>
      setErrorMessage(getErrorMessage(error)),
    )
  }
  return (
    <footer>
      <Switch
        label={messages.details.switch}
        hint={messages.details.switchHint[isSubagent && state !== 'unavailable' ? 'subagent' : state]}
        isOn={state === 'on'}
        isDisabled={isSubagent || state === 'unavailable'}
        onChange={setOffloadEnabled}
      />
      {errorMessage !== undefined && <p role="alert">{messages.details.notSwitched(errorMessage)}</p>}
    </footer>
  )
}
