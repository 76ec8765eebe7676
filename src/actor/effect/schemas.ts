import * as Duration from "effect/Duration"
import * as Exit from "effect/Exit"
import * as Cause from "effect/Cause"
import * as Option from "effect/Option"
import * as Schedule from "effect/Schedule"
import * as Schema from "effect/Schema"
import { type AST, toEncoded } from "effect/SchemaAST"
import { InvalidPayload } from "../../domain/errors.ts"
import { positive, positiveInteger, rule, type Rule } from "../../domain/options.ts"
import { type RetryPolicy, retryPolicyOf } from "../../domain/retry.ts"

/** A Schema that needs no services. */
export type Codec<A = unknown> = Schema.ConstraintCodec<A, unknown>

/** A Schema of an object, or the fields of one. */
export type Shape = Codec | { readonly [field: string]: Codec }

/** The type that a `Shape` describes. */
export type TypeOf<S> = S extends Schema.Constraint
  ? S["Type"]
  : S extends Schema.Struct.Fields
    ? Schema.Struct<S>["Type"]
    : never

/** How an operation or an effect is timed and retried, where it differs from the runtime. */
export interface Attempts {
  /** Interrupts an attempt that runs longer, which counts as a failure. */
  readonly timeout?: Duration.Input | undefined
  /** The delays between attempts. When the Schedule ends, the work is dead. */
  readonly retry?: Schedule.Schedule<unknown> | undefined
  readonly maxAttempts?: number | undefined
}

/** Converts between a Schema's type and JSON. Both directions throw `InvalidPayload`. */
export interface JsonCodec {
  readonly encode: (value: unknown) => unknown
  readonly decode: (json: unknown) => unknown
}

export const schemaOf = (shape: Shape): Codec =>
  (Schema.isSchema(shape) ? shape : Schema.Struct(shape as Schema.Struct.Fields)) as Codec

export function jsonCodec(subject: string, shape: Shape): JsonCodec {
  const codec = Schema.toCodecJson(schemaOf(shape))
  const orThrow = (parse: (input: unknown) => Exit.Exit<unknown, Schema.SchemaError>) => (input: unknown) => {
    const exit = parse(input)
    if (Exit.isSuccess(exit)) return exit.value
    const cause = Cause.squash(exit.cause)
    throw new InvalidPayload(
      `${subject} does not match its Schema: ${cause instanceof Error ? cause.message : "it threw"}`,
      { cause },
    )
  }
  return { encode: orThrow(Schema.encodeUnknownExit(codec)), decode: orThrow(Schema.decodeUnknownExit(codec)) }
}

/** For whatever has no Schema: no payload, or no result. */
export const nothing: JsonCodec = { encode: () => undefined, decode: () => undefined }

export const optionalCodec = (subject: string, shape: Shape | undefined): JsonCodec =>
  shape ? jsonCodec(subject, shape) : nothing

function canBeObject(ast: AST): boolean {
  if (ast._tag === "Union") return ast.types.some(canBeObject)
  return !["String", "Number", "Boolean", "Literal", "TemplateLiteral", "Enum", "Null", "Arrays"].includes(ast._tag)
}

/** What a shape looks like as JSON. */
export const storedAs = (shape: Shape): AST => toEncoded(Schema.toCodecJson(schemaOf(shape)).ast)

export const millisecondsOf = (duration: Duration.Input | undefined): number | undefined =>
  duration === undefined ? undefined : Duration.toMillis(duration)

/** Holds a Duration to a rule on its milliseconds. */
export const aDuration =
  (milliseconds: Rule): Rule =>
  (value) => {
    const duration = Option.getOrUndefined(Duration.fromInput(value as Duration.Input))
    const expected = milliseconds(
      duration === undefined || Number.isNaN(value) ? undefined : Duration.toMillis(duration),
    )
    return expected && `a finite Duration such as "5 seconds" (${expected})`
  }

export const aSchema = rule("one Schema, such as a Schema.Struct or a Schema.Union", Schema.isSchema)
export const aSchedule = rule("a Schedule", Schedule.isSchedule)
export const aShape = rule(
  "a Schema or an object of Schemas",
  (value) =>
    Schema.isSchema(value) ||
    (typeof value === "object" && value !== null && Object.values(value).every(Schema.isSchema)),
)

export const aPayload: Rule = (value) =>
  aShape(value) ??
  (canBeObject(storedAs(value as Shape)) ? undefined : "the Schema of an object, such as { text: Schema.String }")

export const attemptRules = { timeout: aDuration(positive), retry: aSchedule, maxAttempts: positiveInteger }

export const attemptsOf = (given: Attempts): { timeoutMilliseconds: number | undefined; retry: RetryPolicy } => ({
  timeoutMilliseconds: millisecondsOf(given.timeout),
  retry: retryPolicyOf(given.retry, given.maxAttempts),
})
