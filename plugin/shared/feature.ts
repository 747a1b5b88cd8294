// Tracks whether one feature of the plugin is enabled, and warns the user once when it fails.

import { getErrorMessage } from './values.js'
import type { Notify } from './warnings.js'

export class Feature {
  readonly #consequence: string
  readonly #notify: Notify
  readonly #disableListeners: (() => void)[] = []
  #isEnabled = true

  /** `consequence` starts each warning, and says what the user loses: for example, "old steps are not folded". */
  constructor(consequence: string, notify: Notify) {
    this.#consequence = consequence
    this.#notify = notify
  }

  get isEnabled(): boolean {
    return this.#isEnabled
  }

  /** Reports `error` to the user, unless this feature has already reported one. The feature stays enabled. */
  warn(error: unknown): void {
    this.#notify(this.#consequence, `${this.#consequence}: ${getErrorMessage(error)}`)
  }

  /** Disables the feature until its plugin entry is reloaded, and reports `error` to the user. */
  disable(error: unknown): void {
    this.#isEnabled = false
    this.warn(error)
    for (const listener of this.#disableListeners.splice(0)) listener()
  }

  /** Calls `listener` once, when the feature is disabled. */
  onDisable(listener: () => void): void {
    this.#disableListeners.push(listener)
  }
}
