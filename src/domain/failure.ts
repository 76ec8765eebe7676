import * as Predicate from "effect/Predicate"
import type { ErrorSummary } from "./errors.ts"

const MAX_NAME_LENGTH = 128
const MAX_MESSAGE_LENGTH = 8_192

/** The class of whatever was thrown. This is all that events, logs and spans may say about an error. */
export function errorName(thrown: unknown): string {
  if (!Predicate.isObjectKeyword(thrown)) return "Error"
  const named = Predicate.hasProperty(thrown, "name") && thrown.name !== "Error" ? thrown.name : undefined
  const name = named ?? (Predicate.hasProperty(thrown, "_tag") ? thrown._tag : thrown.constructor?.name)
  return Predicate.isString(name) && name !== "" ? name.replaceAll("\0", "").slice(0, MAX_NAME_LENGTH) : "Error"
}

/** What is stored of whatever was thrown. */
export function summarize(thrown: unknown): ErrorSummary {
  const message = Predicate.hasProperty(thrown, "message") ? thrown.message : thrown
  const text = Predicate.isObjectKeyword(message) ? "A value that is not an Error was thrown" : String(message)
  return { name: errorName(thrown), message: text.slice(0, MAX_MESSAGE_LENGTH) }
}
