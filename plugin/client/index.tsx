// The client entry point. It registers the plugin's components in the web app's slots.
//
// The app does not start if a client plugin throws or waits for a service. This plugin therefore declares no required
// services, and catches the errors of each registration separately.
import { Component, type ComponentType, type ReactNode } from 'react'
import { CALL_TOOL, SEARCH_TOOL } from '../shared/bridge-tools.js'
import { CHART_STYLE } from '../shared/charts.js'
import { REQUIRED_SERVICES, SLOTS, type WebAppContext } from './app.js'
import { AppContext, getMessages } from './context.js'
import { OmissionBadges } from './omission-badges.js'
import { SettingsCard } from './settings-card.js'
import { StatusLine } from './status-line.js'
import commonCss from './styles/common.css'
import conversationCss from './styles/conversation.css'
import settingsCss from './styles/settings.css'
import { CallRow, FallbackRow, LookupRow, RecallRow } from './tool-rows.js'

const PLUGIN_ID = 'dsh-tool-offload'

const logError = (action: string, error: unknown): void => console.error(`${PLUGIN_ID}: failed to ${action}`, error)

/** Returns the result of `operation`. If it throws, logs the error with `action` and returns `undefined`. */
function runGuarded<Value>(action: string, operation: () => Value): Value | undefined {
  try {
    return operation()
  } catch (error) {
    return void logError(action, error)
  }
}

class ErrorBoundary extends Component<{ slotName: string; fallback: ReactNode; children: ReactNode }> {
  state = { hasFailed: false }

  static getDerivedStateFromError = () => ({ hasFailed: true })

  componentDidCatch = (error: unknown) => logError(`render a component in slot ${this.props.slotName}`, error)

  render = () => (this.state.hasFailed ? this.props.fallback : this.props.children)
}

function registerComponents(app: WebAppContext): void {
  /** Registers `SlotComponent` in the slot `name`. If it throws, `FallbackComponent` is rendered. */
  function registerSlot<Props extends object>(
    name: string,
    entry: object,
    SlotComponent: ComponentType<Props>,
    FallbackComponent?: typeof SlotComponent,
  ) {
    const GuardedComponent = (props: Props) => (
      <AppContext.Provider value={app}>
        <ErrorBoundary slotName={name} fallback={FallbackComponent && <FallbackComponent {...props} />}>
          <SlotComponent {...props} />
        </ErrorBoundary>
      </AppContext.Provider>
    )
    const action = `register a component in slot ${name}`
    const registerComponent = () =>
      runGuarded(action, () => app.slots.register({ name, ...entry }, GuardedComponent)) ?? (() => undefined)
    runGuarded(action, () => app.slots.inject(name, registerComponent))
  }

  app.effect(() => {
    const style = document.head.appendChild(document.createElement('style'))
    style.textContent = [CHART_STYLE, commonCss, conversationCss, settingsCss].join('\n')
    return () => style.remove()
  })
  registerSlot(SLOTS.underComposer, { id: PLUGIN_ID, order: 50 }, StatusLine)
  // `OmissionBadges` must be mounted in every conversation, so it is registered in two slots. A subagent's conversation
  // may have no composer, and one in a side panel may have no header.
  registerSlot(SLOTS.conversationHeader, { id: PLUGIN_ID }, OmissionBadges)
  registerSlot(SLOTS.underComposer, { id: `${PLUGIN_ID}-marks` }, OmissionBadges)
  registerSlot(SLOTS.toolRow, { key: CALL_TOOL }, CallRow, FallbackRow)
  registerSlot(SLOTS.toolRow, { key: SEARCH_TOOL }, LookupRow, FallbackRow)
  registerSlot(SLOTS.toolRow, { key: 'offload_recall' }, RecallRow, FallbackRow)
  registerSlot(SLOTS.settingsTab, { id: PLUGIN_ID, order: 50, label: () => getMessages(app).name }, SettingsCard)
  registerSlot(SLOTS.pluginConfig, { key: '@yadsh/dsh-tool-offload' }, SettingsCard)
}

export function apply(app: WebAppContext): void {
  const onServicesReady = (scope: WebAppContext) =>
    void runGuarded('register the components', () => registerComponents(scope))
  runGuarded(`inject the services ${REQUIRED_SERVICES.join(', ')}`, () =>
    app.inject(REQUIRED_SERVICES, onServicesReady),
  )
}
