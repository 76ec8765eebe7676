import * as Argument from "effect/cli/Argument"
import * as Flag from "effect/cli/Flag"
import * as Option from "effect/Option"

/** A flag that is `undefined` unless it is given. */
export const optional = <A>(flag: Flag.Flag<A>, description: string): Flag.Flag<A | undefined> =>
  flag.pipe(Flag.withDescription(description), Flag.optional, Flag.map(Option.getOrUndefined))

/** A whole number from 1 to `most`. */
export const countFlag = (name: string, most: number): Flag.Flag<number> =>
  Flag.filter(
    Flag.Int(name),
    (value) => value >= 1 && value <= most,
    () => `a whole number from 1 to ${most}`,
  )

/** A flag that is off unless it is given. */
export const switchFlag = (name: string, description: string): Flag.Flag<boolean> =>
  Flag.Boolean(name).pipe(Flag.withDescription(description), Flag.withDefault(false))

// `Date` alone would guess at 01/02/2030, take the local zone, and turn 30 February into March.
function isInstant(text: string): boolean {
  const day = /^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/.exec(text)?.[1]
  return day !== undefined && !Number.isNaN(Date.parse(text)) && new Date(day).toISOString().startsWith(day)
}

/** An ISO 8601 time with its zone. */
export const timeFlag = (name: string): Flag.Flag<Date> =>
  Flag.String(name).pipe(
    Flag.withMetavar("time"),
    Flag.filter(isInstant, () => "a time with its zone, such as 2030-01-31T09:00:00Z"),
    Flag.map((text) => new Date(text)),
  )

export const config = optional(
  Flag.String("config").pipe(Flag.withAlias("c"), Flag.withMetavar("path")),
  "The module that exports the runtime (default: solid-objects.config.js or .ts)",
)

export const actorType = optional(Flag.String("actor-type"), "Only this actor type")

export const page = {
  limit: optional(countFlag("limit", 1_000), "The most items to list, up to 1,000"),
  cursor: optional(Flag.String("cursor"), "Continue from the nextCursor of an earlier page"),
}

export const kind = Flag.Literals("kind", ["message", "effect", "broadcast"]).pipe(
  Flag.withDescription("The kind of dead work"),
  Flag.withDefault("message"),
)

export const id = (description: string): Argument.Argument<string> =>
  Argument.String("id").pipe(Argument.withDescription(description))

export const address = {
  actorType: Argument.String("type").pipe(Argument.withDescription("The actor's type")),
  actorId: id("The actor's id. Put -- before one that starts with a dash"),
}
