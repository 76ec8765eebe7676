import * as Context from "effect/Context"
import type { ResolvedSettings } from "../domain/settings.ts"

/** The runtime's options, checked and with their defaults filled in. */
export class Settings extends Context.Service<Settings, ResolvedSettings>()("solid-objects/Settings") {}
