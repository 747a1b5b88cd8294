// The form of the settings card. It stores and submits only the values that the user has changed.
import { type FormEvent, type ReactNode, useState } from 'react'
import type { EntryId } from '../shared/entry-ids.js'
import type { PluginSettings, SettingsChoices } from '../shared/protocol.js'
import { getErrorMessage } from '../shared/values.js'
import { sendRequest } from './app.js'
import { Icon, Switch } from './components.js'
import { useApp, useMessages } from './context.js'
import { refreshAllSessions } from './session-poller.js'
import { PinField, PriceFields, parsePriceInput, WorkerField } from './settings-fields.js'

type SettingsChanges = Partial<SettingsChoices>

type SaveState = { kind: 'saving' | 'live' | 'dormant' } | { kind: 'failed'; errorMessage: string }

const isJsonEqual = (first: unknown, second: unknown): boolean => JSON.stringify(first) === JSON.stringify(second)

/** Returns the entries of `changes` that differ from `savedValues`. */
const pickChangedValues = <Values extends object>(changes: Partial<Values>, savedValues: Values): Partial<Values> =>
  Object.fromEntries(
    Object.entries(changes).filter(([key, value]) => !isJsonEqual(value, savedValues[key as keyof Values])),
  ) as Partial<Values>

/** Returns the draft values that differ from `savedValues`. Draft prices are strings, and are parsed first. */
function computeChanges(
  { servers = {}, prices = {}, ...rest }: SettingsChanges,
  savedValues: SettingsChoices,
): SettingsChanges {
  const parsedPrices = Object.fromEntries(
    Object.entries(prices).map(([key, text]) => [key, parsePriceInput(key, String(text))]),
  )
  const groups = {
    servers: pickChangedValues(servers, savedValues.servers),
    prices: pickChangedValues(parsedPrices, savedValues.prices),
  }
  return {
    ...pickChangedValues(rest, savedValues),
    ...pickChangedValues(groups, { servers: {}, prices: {} }),
  } as SettingsChanges
}

export function SettingsForm({ settings, onSaved }: { settings: PluginSettings; onSaved(): void }) {
  const app = useApp()
  const { form: messages } = useMessages()
  const [draft, setDraft] = useState<SettingsChanges>({})
  const [saveState, setSaveState] = useState<SaveState>()
  const [renderedSettings, setRenderedSettings] = useState(settings)
  // Keep the draft until the saved settings arrive, so that the form never briefly shows the stale values.
  if (renderedSettings !== settings) {
    setRenderedSettings(settings)
    setDraft({})
  }

  const { choices: savedValues, rows } = settings
  const changes = computeChanges(draft, savedValues)
  const servers = { ...savedValues.servers, ...draft.servers }
  const prices = { ...savedValues.prices, ...draft.prices }
  const { enabled, worker, pin, schemas, ...flags } = { ...savedValues, ...draft }
  const isSaving = saveState?.kind === 'saving'
  const canSave = !isSaving && Object.keys(changes).length > 0

  function updateDraft(updates: SettingsChanges): void {
    setDraft({ ...draft, ...updates })
    setSaveState(undefined)
  }

  async function saveChanges(event: FormEvent): Promise<void> {
    event.preventDefault()
    setSaveState({ kind: 'saving' })
    try {
      setSaveState({ kind: (await sendRequest(app, 'save', changes)).isLive ? 'live' : 'dormant' })
      onSaved()
      refreshAllSessions()
    } catch (error) {
      setSaveState({ kind: 'failed', errorMessage: getErrorMessage(error) })
    }
  }

  function discardChanges(): void {
    setDraft({})
    setSaveState(undefined)
  }

  function getStatusText(): string | false {
    if (!saveState) return canSave && messages.unsaved
    return saveState.kind === 'failed' ? messages.failed(saveState.errorMessage) : messages[saveState.kind]
  }

  const renderSwitch = (key: 'enabled' | 'repeats' | 'fold' | 'schemas', isOn: boolean, isDisabled = false) => (
    <Switch {...messages[key]} {...{ isOn, isDisabled }} onChange={(isOn) => updateDraft({ [key]: isOn })} />
  )
  const groupProps = { rows, isSaving }
  return (
    <form onSubmit={saveChanges}>
      <FieldGroup title={messages.results} entryId="dsh-tool-offload" {...groupProps} showsLockReason>
        {renderSwitch('enabled', enabled)}
        {renderSwitch('repeats', flags.repeats, !enabled)}
        {renderSwitch('fold', flags.fold, !enabled)}
        <WorkerField
          {...settings}
          worker={worker}
          isDisabled={!enabled}
          onChange={(worker) => updateDraft({ worker })}
        />
      </FieldGroup>
      <FieldGroup title={messages.servers.title} entryId="dsh-tool-offload" {...groupProps}>
        <p className="offload-hint">
          {Object.keys(servers).length > 0 ? messages.servers.hint : messages.servers.none}
        </p>
        {Object.entries(servers).map(([server, isOn]) => (
          <Switch
            key={server}
            label={server}
            hint={isOn === null ? messages.servers.partly : undefined}
            isOn={isOn}
            isDisabled={!enabled}
            onChange={(isOn) => updateDraft({ servers: { ...draft.servers, [server]: isOn } })}
          />
        ))}
      </FieldGroup>
      <FieldGroup title={messages.tools} entryId="lean-mode" {...groupProps} showsLockReason>
        {renderSwitch('schemas', schemas)}
        <PinField pin={pin} tools={settings.mcpTools} isDisabled={!schemas} onChange={(pin) => updateDraft({ pin })} />
      </FieldGroup>
      <FieldGroup title={messages.prices.title} entryId="dsh-tool-offload" {...groupProps}>
        <PriceFields
          prices={prices}
          hasWorkerModel={Boolean(worker?.model)}
          onChange={(price) => updateDraft({ prices: { ...draft.prices, ...price } })}
        />
      </FieldGroup>
      <footer data-pending={canSave || saveState !== undefined || undefined}>
        <p role={saveState?.kind === 'failed' ? 'alert' : 'status'}>{getStatusText()}</p>
        <button type="button" className="offload-button" disabled={!canSave} onClick={discardChanges}>
          {messages.discard}
        </button>
        <button type="submit" className="offload-button primary" disabled={!canSave}>
          {messages.save}
        </button>
      </footer>
      <p className="offload-hint">{messages.keptIn([...new Set(Object.values(rows).map(({ file }) => file))])}</p>
    </form>
  )
}

interface FieldGroupProps {
  title: string
  entryId: EntryId
  rows: PluginSettings['rows']
  isSaving: boolean
  /** Set on the first group of each plugin entry. */
  showsLockReason?: boolean
  children: ReactNode
}

/** Renders a group of fields. If the plugin entry `entryId` is not running, no values apply and none are shown. */
function FieldGroup({ title, entryId, rows, isSaving, showsLockReason, children }: FieldGroupProps) {
  const { form: messages } = useMessages()
  const { lock, file } = rows[entryId]
  const hasFields = lock?.kind !== 'wrong' && lock?.kind !== 'absent'
  if (!hasFields && !showsLockReason) return null
  return (
    <fieldset disabled={isSaving || lock !== null}>
      <legend>{title}</legend>
      {lock && showsLockReason && (
        <p className="offload-problem" role="alert">
          <Icon name="warning" />
          <span>{messages.lock(lock, entryId, file)}</span>
        </p>
      )}
      {hasFields && children}
    </fieldset>
  )
}
