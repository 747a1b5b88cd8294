// Shared UI components.
import { createElement, type ReactNode, type SyntheticEvent, useEffect, useId, useRef } from 'react'
import { createPortal } from 'react-dom'
import type { ChartNode } from '../shared/charts.js'
import { useMessages } from './context.js'

const ICON_PATHS = {
  cut: 'M2.5 3.5h11M2.5 12.5h7M2.5 8h1M7.5 8h1M12.5 8h1',
  warning: 'M8 2.2 14.2 13H1.8ZM8 6.5v3M8 11.3v.1',
  tool: 'M5.5 2v3M10.5 2v3M3.5 5h9v2.5a4.5 4.5 0 0 1-9 0ZM8 12v2.5',
  search: 'M7.2 12.2a5 5 0 1 0 0-10 5 5 0 0 0 0 10ZM10.8 10.8 14 14',
  recall: 'M5.5 3 2.5 6l3 3M2.5 6h7.2a3.6 3.6 0 0 1 0 7.2H6',
  chevron: 'm4 6 4 4 4-4',
  close: 'm4 4 8 8M12 4l-8 8',
}

export type IconName = keyof typeof ICON_PATHS

export const Icon = ({ name }: { name: IconName }) => (
  <svg className={`offload-icon ${name}`} viewBox="0 0 16 16" aria-hidden="true">
    <path d={ICON_PATHS[name]} />
  </svg>
)

function renderShape(shape: ChartNode | string): ReactNode {
  if (typeof shape === 'string') return shape
  const { class: className, ...attributes } = shape.attributes
  return createElement(shape.tag, { className, ...attributes }, ...shape.children.map(renderShape))
}

export const Chart = ({ shape }: { shape: ChartNode }) => renderShape(shape)

interface SwitchProps {
  label: string
  hint?: string
  /** `null` is the indeterminate state. */
  isOn: boolean | null
  isDisabled?: boolean
  onChange(isOn: boolean): void
}

export function Switch({ label, hint, isOn, isDisabled, onChange }: SwitchProps) {
  const id = useId()
  return (
    <div className="offload-field">
      <div>
        <label htmlFor={id}>{label}</label>
        {hint && <p id={`${id}hint`}>{hint}</p>}
      </div>
      <button
        id={id}
        type="button"
        role="switch"
        className={`offload-switch ${isOn === null ? 'partly' : ''}`}
        aria-checked={isOn === true}
        aria-describedby={hint && `${id}hint`}
        disabled={isDisabled}
        onClick={() => onChange(!isOn)}
      />
    </div>
  )
}

const stopPropagation = (event: SyntheticEvent): void => event.stopPropagation()

/**
 * Event handlers that stop propagation. React bubbles a portal's events to its ancestor components, so the composer
 * would otherwise receive the plugin's keyboard and mouse events.
 */
export const STOP_BUBBLING = {
  onKeyDown: stopPropagation,
  onMouseDown: stopPropagation,
  onPointerDown: stopPropagation,
  onPaste: stopPropagation,
  onClick: stopPropagation,
}

export function Dialog({ title, onClose, children }: { title: string; onClose(): void; children: ReactNode }) {
  const messages = useMessages()
  const dialogRef = useRef<HTMLDialogElement>(null)
  useEffect(() => dialogRef.current?.showModal(), [])
  const closeDialog = () => dialogRef.current?.close()
  function closeIfOutside(event: SyntheticEvent): void {
    stopPropagation(event)
    if (event.target === dialogRef.current) closeDialog()
  }
  return createPortal(
    <dialog
      ref={dialogRef}
      className="offload offload-dialog"
      aria-label={title}
      {...STOP_BUBBLING}
      onMouseDown={closeIfOutside}
      onClose={onClose}
    >
      <header>
        <h2>{title}</h2>
        <button type="button" className="offload-quiet" aria-label={messages.close} onClick={closeDialog}>
          <Icon name="close" />
        </button>
      </header>
      <div className="offload-dialog-body">{children}</div>
    </dialog>,
    document.body,
  )
}
