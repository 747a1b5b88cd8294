// Provides the app context and the message catalog of the active language to all components.
import { createContext, useCallback, useContext, useSyncExternalStore } from 'react'
import { getLanguage, subscribeToLanguage, type WebAppContext } from './app.js'
import { EN_MESSAGES, type MessageCatalog } from './messages/en.js'
import { ZH_MESSAGES } from './messages/zh.js'

export const AppContext = createContext<WebAppContext | undefined>(undefined)

export const useApp = (): WebAppContext => useContext(AppContext) as WebAppContext

export const getMessages = (app: WebAppContext): MessageCatalog =>
  getLanguage(app).startsWith('zh') ? ZH_MESSAGES : EN_MESSAGES

export function useMessages(): MessageCatalog {
  const app = useApp()
  const subscribe = useCallback((listener: () => void) => subscribeToLanguage(app, listener), [app])
  return useSyncExternalStore(subscribe, () => getMessages(app))
}
