// Shows the exact text that the model received instead of a tool result or of folded steps.

import { splitToolName } from '../host/tool-name.js'
import type { WebOmission } from '../shared/protocol.js'
import { Dialog } from './components.js'
import { useMessages } from './context.js'
import type { MessageCatalog } from './messages/en.js'
import { useEndpoint } from './use-endpoint.js'

/** Matches excerpt headers, record headers and gap markers. Used only for highlighting, so a miss is harmless. */
const MARKER_PATTERN = /(\[(?:… @?\d|excerpt id=|record id=)(?:\[…\]|[^\]\n])*\])/

/** Formats the source of an omission, such as `read · src/app.js`. */
export function formatOmissionSource({ kind, tool, subject, steps }: WebOmission, messages: MessageCatalog): string {
  if (kind === 'fold') return messages.steps(steps)
  const { server, tool: name } = splitToolName(tool)
  return [server, name, subject].filter(Boolean).join(' · ')
}

export function ModelViewDialog({
  session,
  omission,
  onClose,
}: {
  session: string
  omission: WebOmission
  onClose(): void
}) {
  const messages = useMessages()
  const { value: blocks, errorMessage } = useEndpoint('seen', { session, seq: omission.seq })
  const highlightMarkers = (text: string) =>
    text.split(MARKER_PATTERN).map((segment, index) => (index % 2 === 1 ? <mark key={index}>{segment}</mark> : segment))
  return (
    <Dialog title={messages.seen.title} onClose={onClose}>
      <p className="offload-source">{formatOmissionSource(omission, messages)}</p>
      <p className="offload-hint">{messages.seen.explain(omission)}</p>
      {errorMessage !== undefined && <p role="alert">{messages.unavailable(errorMessage)}</p>}
      {blocks && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: a scrollable element must be focusable by keyboard
        <pre className="offload-seen" tabIndex={0}>
          {blocks.map((text, index) => (
            <div key={index}>{highlightMarkers(text)}</div>
          ))}
        </pre>
      )}
    </Dialog>
  )
}
