// Auto review, a permission preset from 0.2.1 on. Its reviewer refuses a call unless the request declared the tool or
// a Code Mode program makes the call, so it would refuse every tool that `lean_call` runs.
import type { Agent, Context, Session } from './types.js'

interface PermissionPresets {
  registerAuto?: unknown
  current(session: Session): string
}

export function isUnderAutoReview(ctx: Context, { session }: Agent): boolean {
  const presets = ctx.get<PermissionPresets>('permissionPresets')
  return presets?.registerAuto !== undefined && presets.current(session) === 'auto'
}
