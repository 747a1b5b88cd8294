// The chat rows of the plugin's three tools. They imitate the app's rows, whose components are not public to plugins.
import { useState } from 'react'
import { splitToolName } from '../host/tool-name.js'
import { normalizeCallArguments } from '../shared/bridge-tools.js'
import { parseJsonOrText, toRecord } from '../shared/values.js'
import { isVersion01, parseToolCall, type ToolCallView, type ToolProps } from './app.js'
import { Icon, type IconName } from './components.js'
import { useApp, useMessages } from './context.js'
import { formatOmissionSource } from './model-view-dialog.js'
import { useSessionSnapshot } from './session-poller.js'
import { useEndpoint } from './use-endpoint.js'

const MAX_SUMMARY_CHARS = 400

/** Matches the names of arguments that describe a call's action. They are listed first, so they are not truncated. */
const ACTION_ARGUMENT_PATTERN = /sql|query|statement|command|script|code|url|path/i

interface ToolRowProps {
  call: ToolCallView
  icon: IconName
  title: string
  summary: (string | undefined)[]
  /** A label that replaces the call's state. */
  note?: string
  inspect: ToolProps['inspect']
}

function ToolRow({ call, icon, title, summary, note, inspect }: ToolRowProps) {
  const app = useApp()
  const messages = useMessages()
  const [isOpen, setOpen] = useState(false)
  const state = note ?? (call.state === 'ok' ? undefined : messages.row[call.state])
  // Newlines are shown as ↵. Otherwise a command on the line after a comment would appear to be part of the comment.
  const summaryText = summary
    .filter(Boolean)
    .join(' · ')
    .slice(0, MAX_SUMMARY_CHARS)
    .trim()
    .replace(/\s*\n\s*/g, ' ↵ ')
  const input =
    typeof parseJsonOrText(call.input) === 'string' ? call.input : JSON.stringify(parseJsonOrText(call.input), null, 2)
  return (
    <div
      className="offload offload-row"
      data-early={isVersion01(app) || undefined}
      data-state={note ? 'noted' : call.state}
    >
      <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <Icon name={icon} />
        <Icon name="chevron" />
        <span className="offload-row-title">{title}</span> <span className="offload-row-summary">{summaryText}</span>{' '}
        {state && <span className="offload-row-state">{state}</span>}
      </button>
      {isOpen && (
        <>
          <dl>
            <LabeledText label={messages.row.input} text={input} />
            <LabeledText label={messages.row.output} text={call.output} />
          </dl>
          {inspect && (
            <button type="button" className="offload-inspect" onClick={inspect}>
              {messages.row.inspect}
            </button>
          )}
        </>
      )}
    </div>
  )
}

const LabeledText = ({ label, text }: { label: string; text: string | undefined }) =>
  text && (
    <div>
      <dt>{label}</dt>
      <dd>{text}</dd>
    </div>
  )

/** Returns the leaf values of `args`: action arguments first, then other strings, then numbers and booleans. */
function listArgumentValues(args: unknown): string[] {
  const collectLeaves = (value: unknown, key: string): [rank: number, text: string][] => {
    if (typeof value === 'string') return [[ACTION_ARGUMENT_PATTERN.test(key) ? 0 : 1, value]]
    if (typeof value !== 'object') return value === undefined ? [] : [[2, `${key}: ${value}`]]
    return Object.entries(value ?? {}).flatMap(([name, member]) =>
      collectLeaves(member, Array.isArray(value) ? key : name),
    )
  }
  return collectLeaves(args, '')
    .sort(([first], [second]) => first - second)
    .map(([, text]) => text)
}

const toTrimmedString = (value: unknown): string => (value == null ? '' : String(value).trim())

/** Renders a `lean_call` call as a row of the tool that it invokes. */
export function CallRow({ block, toolName, inspect }: ToolProps) {
  const messages = useMessages()
  const call = parseToolCall(block)
  const { ran: executedTool } = call.meta
  const innerCall = toRecord(normalizeCallArguments(call.args))
  const requestedName = toTrimmedString(innerCall.name)
  // The model may omit the server prefix, and only an executed call records the resolved tool name.
  const isAmbiguous = !executedTool && requestedName !== '' && !splitToolName(requestedName).server
  const { value: resolvedName } = useEndpoint('tool', isAmbiguous ? { name: requestedName } : null)
  const { server, tool } = splitToolName(toTrimmedString(executedTool || resolvedName || requestedName))
  const values = listArgumentValues(innerCall.arguments)
  const [title = toolName, ...summary] = [server, tool, ...values].filter(Boolean)
  const note = executedTool === false ? messages.row.notRun : undefined
  return <ToolRow {...{ call, title, summary, note, inspect }} icon="tool" />
}

/** Renders a `lean_search` call with the names of the returned tools. Each output line is one JSON definition. */
export function LookupRow({ block, inspect }: ToolProps) {
  const messages = useMessages()
  const call = parseToolCall(block)
  const names = (call.output ?? '').split('\n').flatMap((line) => {
    const { name } = toRecord(parseJsonOrText(line))
    return typeof name === 'string' ? Object.values(splitToolName(name)).filter(Boolean).join(' ') : []
  })
  const queryText = toTrimmedString(call.args.query) || (names.length === 0 ? toTrimmedString(call.args.names) : '')
  const resultSummary = call.state === 'ok' ? messages.row.found(names) : undefined
  return (
    <ToolRow {...{ call, inspect }} icon="search" title={messages.row.lookup} summary={[queryText, resultSummary]} />
  )
}

/** Renders an `offload_recall` call with the file or the steps that it recalls. */
export function RecallRow(props: ToolProps) {
  const messages = useMessages()
  const call = parseToolCall(props.block)
  const { omissions } = useSessionSnapshot(props)
  const id = toTrimmedString(call.args.id).replace(/^id=/, '')
  const omission = omissions.findLast((candidate) => candidate.id === id)
  const lines = toTrimmedString(call.args.lines)
  const searchText = toTrimmedString(call.args.pattern) || toTrimmedString(call.args.query)
  const source = omission?.tool === 'read' ? omission.subject : omission && formatOmissionSource(omission, messages)
  const range = lines && (omission?.kind === 'fold' ? messages.row.steps(lines) : messages.row.lines(lines))
  const selectionLabel = range || (searchText ? `“${searchText}”` : messages.row.whole)
  return (
    <ToolRow
      call={call}
      inspect={props.inspect}
      icon="recall"
      title={messages.row.recall}
      summary={[source ?? id, selectionLabel]}
    />
  )
}

/** The fallback if one of the three row components throws. Without it, the app would render nothing for the call. */
export const FallbackRow = ({ toolName, block }: ToolProps) => (
  <details className="offload offload-row">
    <summary>{toolName}</summary>
    <pre>{JSON.stringify(block, null, 2)}</pre>
  </details>
)
