// The status line below the composer: the conversation's savings, or a problem. A click opens the details popover.
import { useEffect, useId, useRef, useState } from 'react'
import type { ConversationStatus, WebOmission } from '../shared/protocol.js'
import type { SessionProps } from './app.js'
import { Dialog, Icon, STOP_BUBBLING } from './components.js'
import { useMessages } from './context.js'
import { StatusDetails } from './details.js'
import type { MessageCatalog } from './messages/en.js'
import { ModelViewDialog } from './model-view-dialog.js'
import { useSessionSnapshot } from './session-poller.js'
import { SettingsCard } from './settings-card.js'

const GAP_PX = 8

function buildStatusPhrases(
  { problems: [problem], figures: metrics, switch: state }: ConversationStatus,
  messages: MessageCatalog,
): string[] {
  if (problem) return [messages.problem(problem)]
  const disabledPhrases = state === 'on' ? [] : [messages.line[state]]
  if (!metrics || metrics.total.counts.requests === 0)
    return disabledPhrases.length > 0 ? disabledPhrases : [messages.line.nothingYet]
  return [...disabledPhrases, messages.line.saving(metrics.unit, metrics.total), messages.line.context(metrics.total)]
}

export function StatusLine(props: SessionProps) {
  const messages = useMessages()
  const { status, omissions } = useSessionSnapshot(props)
  const id = useId()
  const buttonRef = useRef<HTMLButtonElement>(null)
  const panelRef = useRef<HTMLDivElement>(null)
  const [isOpen, setOpen] = useState(false)
  const [dialog, setDialog] = useState<WebOmission | 'settings'>()
  const hasStatus = status !== undefined

  useEffect(() => {
    const trigger = buttonRef.current
    const popover = panelRef.current
    if (!hasStatus || !trigger || !popover) return
    // A native popover is in the top layer and closes on Escape or an outside click. React 18 lacks both properties.
    popover.popover = 'auto'
    trigger.popoverTargetElement = popover
    const positionPopover = (): void => {
      const { top, left, width } = trigger.getBoundingClientRect()
      popover.style.setProperty('--bottom', `${innerHeight - top + GAP_PX}px`)
      popover.style.setProperty('--middle', `${left + width / 2}px`)
    }
    const abortController = new AbortController()
    const handleToggle = (event: Event): void => {
      positionPopover()
      setOpen((event as ToggleEvent).newState === 'open')
    }
    popover.addEventListener('beforetoggle', handleToggle, abortController)
    addEventListener('resize', positionPopover, abortController)
    return () => abortController.abort()
  }, [hasStatus])

  if (!status) return null
  const statusText = buildStatusPhrases(status, messages).join(' · ')
  const hasProblem = status.problems.length > 0
  const closeDialog = () => setDialog(undefined)
  return (
    <div className="offload offload-status" {...STOP_BUBBLING}>
      <button
        ref={buttonRef}
        type="button"
        className={hasProblem ? 'offload-quiet problem' : 'offload-quiet'}
        title={`${messages.name}: ${statusText}`}
        aria-haspopup="dialog"
        aria-controls={id}
        aria-expanded={isOpen}
      >
        <Icon name={hasProblem ? 'warning' : 'cut'} />
        <span>{statusText}</span>
      </button>
      <div ref={panelRef} id={id} className="offload-details" role="dialog" aria-label={messages.name}>
        {isOpen && <StatusDetails session={props.sessionId} status={status} omissions={omissions} onOpen={setDialog} />}
      </div>
      {dialog === 'settings' ? (
        <Dialog title={messages.name} onClose={closeDialog}>
          <SettingsCard />
        </Dialog>
      ) : (
        dialog && <ModelViewDialog session={props.sessionId} omission={dialog} onClose={closeDialog} />
      )}
    </div>
  )
}
