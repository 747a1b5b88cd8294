// The settings card: the cumulative savings, next to the settings form.
import { useState } from 'react'
import { buildSavingsChart, getPeriodDayCount, groupIntoPeriods } from '../shared/charts.js'
import type { SavingsHistory } from '../shared/protocol.js'
import { Chart } from './components.js'
import { useMessages } from './context.js'
import { SettingsForm } from './settings-form.js'
import { type EndpointResult, useEndpoint } from './use-endpoint.js'

export function SettingsCard() {
  const messages = useMessages()
  const [saveCount, setSaveCount] = useState(0)
  const settings = useEndpoint('settings', {}, saveCount)
  const history = useEndpoint('history', {}, saveCount)
  return (
    <div className="offload offload-card">
      <section>
        <h3>{messages.history.title}</h3>
        {history.value ? (
          <SavingsPanel {...history.value} />
        ) : (
          <ResultPlaceholder {...history} emptyMessage={messages.history.noLedger} />
        )}
      </section>
      {settings.value ? (
        <SettingsForm settings={settings.value} onSaved={() => setSaveCount(saveCount + 1)} />
      ) : (
        <ResultPlaceholder {...settings} />
      )}
    </div>
  )
}

function ResultPlaceholder({ value, errorMessage, emptyMessage }: EndpointResult<unknown> & { emptyMessage?: string }) {
  const messages = useMessages()
  if (errorMessage !== undefined) return <p role="alert">{messages.unavailable(errorMessage)}</p>
  return <p className="offload-hint">{value === undefined ? messages.loading : emptyMessage}</p>
}

function SavingsPanel({ unit, total, conversations, days }: SavingsHistory) {
  const messages = useMessages()
  if (total.counts.requests === 0) return <p className="offload-hint">{messages.history.empty}</p>
  const periods = groupIntoPeriods(days)
  const label = messages.history.chart(unit, getPeriodDayCount(periods))
  return (
    <>
      <p className="offload-verdict">{messages.verdict(unit, total)}</p>
      <p className="offload-hint">{label}</p>
      <Chart shape={buildSavingsChart(periods, label, (cost) => messages.amount(unit, cost), messages.locale)} />
      <p className="offload-hint">
        {messages.sentences([messages.history.scope(conversations, total), messages.priceNote(unit)])}
      </p>
    </>
  )
}
