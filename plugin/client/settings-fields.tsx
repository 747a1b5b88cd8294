// The fields of the settings form other than switches.
import { type KeyboardEvent, useId, useState } from 'react'
import { lacksInputPrice } from '../shared/metrics.js'
import { type PluginSettings, PRICE_KEYS, type SettingsChoices } from '../shared/protocol.js'
import { Icon } from './components.js'
import { useMessages } from './context.js'

type WorkerChoice = SettingsChoices['worker']

interface WorkerFieldProps {
  worker: WorkerChoice
  providers: PluginSettings['providers']
  choices: SettingsChoices
  isDisabled: boolean
  onChange(worker: WorkerChoice): void
}

const AUTOMATIC_WORKER: WorkerChoice = { provider: null, model: null }

export function WorkerField({ worker, providers, choices, isDisabled, onChange }: WorkerFieldProps) {
  const { worker: messages } = useMessages().form
  const id = useId()
  const listedModels = providers.flatMap(({ id: provider, models }) =>
    models.map(({ id: model }) => ({ provider, model })),
  )
  const savedWorker = choices.worker
  const isUnlisted = ![null, AUTOMATIC_WORKER, ...listedModels].some(
    (candidate) => JSON.stringify(candidate) === JSON.stringify(savedWorker),
  )
  const renderOption = (value: WorkerChoice, name: string) => (
    <option key={JSON.stringify(value)} value={JSON.stringify(value)}>
      {name}
    </option>
  )
  return (
    <div className="offload-field">
      <div>
        <label htmlFor={id}>{messages.label}</label>
        <p>{messages.hint}</p>
      </div>
      <select
        id={id}
        value={JSON.stringify(worker)}
        disabled={isDisabled}
        onChange={({ target }) => onChange(JSON.parse(target.value))}
      >
        {renderOption(AUTOMATIC_WORKER, messages.automatic)}
        {renderOption(null, messages.none)}
        {isUnlisted &&
          renderOption(
            savedWorker,
            messages.unlisted([savedWorker?.provider, savedWorker?.model].filter(Boolean).join(' / ')),
          )}
        {providers.map(({ id: provider, name, models }) => (
          <optgroup key={provider} label={name}>
            {models.map(({ id: model, name }) => renderOption({ provider, model }, name))}
          </optgroup>
        ))}
      </select>
    </div>
  )
}

interface PinFieldProps {
  pin: string[]
  tools: string[]
  isDisabled: boolean
  onChange(pin: string[]): void
}

export function PinField({ pin, tools, isDisabled, onChange }: PinFieldProps) {
  const { pin: messages } = useMessages().form
  const id = useId()
  const [text, setText] = useState('')
  function addPattern(): void {
    if (text.trim() !== '') onChange([...new Set([...pin, text.trim()])])
    setText('')
  }
  function addOnEnter(event: KeyboardEvent): void {
    // During IME composition, as for Chinese input, the input method handles Enter.
    if (event.key !== 'Enter' || event.nativeEvent.isComposing) return
    event.preventDefault()
    addPattern()
  }
  return (
    <div className="offload-field stacked">
      <div>
        <label htmlFor={id}>{messages.label}</label>
        <p>{messages.hint}</p>
      </div>
      <ul className="offload-pins">
        {[...new Set(pin)].map((pattern) => (
          <li key={pattern}>
            <span>{pattern}</span>
            <button
              type="button"
              className="offload-quiet"
              aria-label={messages.remove(pattern)}
              disabled={isDisabled}
              onClick={() => onChange(pin.filter((candidate) => candidate !== pattern))}
            >
              <Icon name="close" />
            </button>
          </li>
        ))}
      </ul>
      <div className="offload-adder">
        <input
          id={id}
          list={`${id}tools`}
          value={text}
          placeholder="mcp__github__get_*"
          autoComplete="off"
          spellCheck={false}
          disabled={isDisabled}
          onChange={({ target }) => setText(target.value)}
          onKeyDown={addOnEnter}
        />
        <button
          type="button"
          className="offload-button"
          disabled={isDisabled || text.trim() === ''}
          onClick={addPattern}
        >
          {messages.add}
        </button>
      </div>
      <datalist id={`${id}tools`}>
        {tools.map((tool) => (
          <option key={tool} value={tool} />
        ))}
      </datalist>
    </div>
  )
}

/**
 * Parses `inputText` into the value to save for `key`. An ambiguous number such as `1,500` stays a string, so that
 * validation rejects it.
 */
export function parsePriceInput(key: string, inputText: string): string | number | null {
  // A Chinese input method may produce full-width digits, and 。 as the decimal point.
  const text = inputText.normalize('NFKC').replace('。', '.').trim()
  if (text === '') return null
  return key === 'currency' || !Number.isFinite(Number(text)) ? text : Number(text)
}

interface PriceFieldsProps {
  prices: SettingsChoices['prices']
  hasWorkerModel: boolean
  onChange(price: SettingsChoices['prices']): void
}

export function PriceFields({ prices, hasWorkerModel, onChange }: PriceFieldsProps) {
  const messages = useMessages().form.prices
  const keys = PRICE_KEYS.filter((key) => !key.startsWith('worker') || hasWorkerModel || prices[key] !== null)
  const isInputPriceMissing = lacksInputPrice(
    Object.fromEntries(keys.map((key) => [key, parsePriceInput(key, String(prices[key] ?? ''))])),
  )
  return (
    <>
      <p className="offload-hint">{messages.hint}</p>
      <div className="offload-prices">
        {keys.map((key) => (
          <label key={key}>
            {messages[key]}
            <input
              inputMode={key === 'currency' ? 'text' : 'decimal'}
              value={prices[key] ?? ''}
              onChange={({ target }) => onChange({ [key]: target.value })}
            />
          </label>
        ))}
      </div>
      {isInputPriceMissing && <p className="offload-problem">{messages.lacksInput}</p>}
    </>
  )
}
