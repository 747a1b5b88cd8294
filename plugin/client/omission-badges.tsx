// Renders a badge below each chat row whose content was partly omitted from the model's context.
//
// The app has no slot for this, so each badge is a plugin-owned sibling of the app's elements, which are never wrapped
// or replaced. If the app's markup changes, only the badges are lost, and the status line still lists the omissions.
import { useLayoutEffect, useRef, useState } from 'react'
import { createPortal } from 'react-dom'
import type { WebOmission } from '../shared/protocol.js'
import { findConversationElement, findOmissionRows, insertBelowRow, type SessionProps } from './app.js'
import { Icon, STOP_BUBBLING } from './components.js'
import { useMessages } from './context.js'
import { ModelViewDialog } from './model-view-dialog.js'
import { useSessionSnapshot } from './session-poller.js'

/** A plugin-owned element inside one of the app's rows. A React portal renders the row's badge into it. */
interface PortalContainer {
  key: number
  element: HTMLElement
  omission: WebOmission
}

let nextContainerKey = 0

/** Returns whether `row` has a container. `OmissionBadges` may be mounted twice, and only the first adds one. */
const hasContainer = (row: Element): boolean => row.querySelector(':scope > .offload-seat') !== null

/** Keeps a container in each row of `omissions` as the app mounts and unmounts rows. Returns a cleanup function. */
function syncContainers(
  conversation: Element,
  omissions: WebOmission[],
  onChange: (containers: PortalContainer[]) => void,
): () => void {
  const containers = new Map<Element, PortalContainer>()
  let animationFrameId: number | undefined

  function updateContainers(): void {
    animationFrameId = undefined
    const rows = findOmissionRows(conversation, omissions)
    const removedEntries = [...containers].filter(
      ([row, { omission, element }]) => rows.get(row) !== omission || element.parentNode !== row,
    )
    for (const [row, { element }] of removedEntries) {
      containers.delete(row)
      element.remove()
    }
    const addedEntries = [...rows].filter(([row]) => !hasContainer(row))
    for (const [row, omission] of addedEntries) {
      const element = Object.assign(document.createElement('div'), { className: 'offload-seat' })
      insertBelowRow(row, element)
      containers.set(row, { key: nextContainerKey++, element, omission })
    }
    if (removedEntries.length + addedEntries.length > 0) onChange([...containers.values()])
  }

  const observer = new MutationObserver(() => {
    animationFrameId ??= requestAnimationFrame(updateContainers)
  })
  observer.observe(conversation, { childList: true, subtree: true })
  updateContainers()
  return () => {
    observer.disconnect()
    cancelAnimationFrame(animationFrameId ?? 0)
    for (const { element } of containers.values()) element.remove()
  }
}

export function OmissionBadges(props: SessionProps) {
  const messages = useMessages()
  const { omissions } = useSessionSnapshot(props)
  const anchorRef = useRef<HTMLElement>(null)
  const [containers, setContainers] = useState<PortalContainer[]>([])
  const [selectedOmission, setSelectedOmission] = useState<WebOmission>()
  // Runs before the next paint, to avoid a layout shift when the badges are replaced.
  useLayoutEffect(() => {
    if (anchorRef.current && omissions.length > 0)
      return syncContainers(findConversationElement(anchorRef.current), omissions, setContainers)
  }, [omissions])

  const renderBadge = ({ key, element, omission }: PortalContainer) =>
    createPortal(
      <button
        type="button"
        className="offload offload-mark"
        aria-haspopup="dialog"
        onClick={() => setSelectedOmission(omission)}
      >
        <Icon name="cut" />
        <span>{messages.mark(omission)}</span>
      </button>,
      element,
      String(key),
    )
  return (
    <span ref={anchorRef} hidden {...STOP_BUBBLING}>
      {containers.map(renderBadge)}
      {selectedOmission && (
        <ModelViewDialog
          session={props.sessionId}
          omission={selectedOmission}
          onClose={() => setSelectedOmission(undefined)}
        />
      )}
    </span>
  )
}
