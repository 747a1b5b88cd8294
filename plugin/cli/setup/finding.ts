/** The result of one `doctor` check, printed as one line. */
export interface Finding {
  check: 'binary' | 'harness' | 'profile' | 'config' | 'store' | 'live'
  /** For `live`: the feature that was checked. */
  feature?: string
  status: 'ok' | 'warn' | 'fail'
  message: string
  /** A command or YAML snippet to copy, or instructions for a manual fix. */
  fix?: string
}

export const createFindingFactory =
  (check: Finding['check']) =>
  (status: Finding['status'], message: string, fix?: string): Finding => ({ check, status, message, fix })
