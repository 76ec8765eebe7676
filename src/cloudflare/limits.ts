import { UnsupportedCapability } from "../domain/errors.ts"
import type { Rule } from "../domain/options.ts"
import type { Configuration } from "../runtime/layer.ts"
import { aBackend } from "./backend.ts"

const KIB = 1_024

/** workerd refuses a row above 8 MiB. The rest is for a row's ids and names, and for a stored error. */
const MAX_ROW_BYTES = 8_192 * KIB - 128 * KIB

/** Under these, no row is above 2 MB. */
const DEFAULT_LIMITS = { maxPayloadBytes: 512 * KIB, maxResultBytes: 512 * KIB, maxStateBytes: 1_792 * KIB }

type Sizes = { readonly [Name in keyof typeof DEFAULT_LIMITS]?: number | undefined }

export const withDefaultLimits = <Options extends Sizes>(options: Options): Options => ({
  ...options,
  maxPayloadBytes: options?.maxPayloadBytes ?? DEFAULT_LIMITS.maxPayloadBytes,
  maxResultBytes: options?.maxResultBytes ?? DEFAULT_LIMITS.maxResultBytes,
  maxStateBytes: options?.maxStateBytes ?? DEFAULT_LIMITS.maxStateBytes,
})

/** Options of other hosts, which ask for what an object cannot do or has no use for. */
const ELSEWHERE = ["database", "telemetry", "broadcast", "install", "roles", "instanceRetentionByActorType"] as const

export type OptionElsewhere = (typeof ELSEWHERE)[number]

const unsupported =
  (name: string): Rule =>
  () => {
    throw new UnsupportedCapability(`The option "${name}" does not apply to Durable Objects. Leave it out.`)
  }

export const hostRules: Record<string, Rule> = {
  ...Object.fromEntries(ELSEWHERE.map((name) => [name, unsupported(name)])),
  backend: aBackend,
}

/** Refuses limits under which a turn could make a row that the platform would not store. */
export function withinPlatform(configuration: Configuration): Configuration {
  const { settings } = configuration
  // The largest message is an effect's callback: the effect's arguments, its result, and the callback's own result.
  const rows = {
    maxStateBytes: settings.maxStateBytes,
    "maxPayloadBytes plus twice maxResultBytes": settings.maxPayloadBytes + 2 * settings.maxResultBytes,
  }
  for (const [options, bytes] of Object.entries(rows)) {
    if (bytes <= MAX_ROW_BYTES) continue
    throw new UnsupportedCapability(
      `${options} is ${bytes}, and a Durable Object's row has room for ${MAX_ROW_BYTES} bytes. Lower it.`,
    )
  }
  const withoutCommitActions =
    "A Durable Object shares no database with the application, so it has no commit actions. Use an effect."
  return { ...configuration, settings: { ...settings, withoutCommitActions } }
}
