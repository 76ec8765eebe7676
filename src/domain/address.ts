import { InvalidPayload } from "./errors.ts"

/** The identity of an actor. */
export interface Address {
  readonly actorType: string
  readonly actorId: string
}

/** Longest texts, in UTF-16 units. Together they fit one index entry on every database. */
export const MAX_NAME_LENGTH = 128
export const MAX_ID_LENGTH = 512
export const MAX_REMINDER_NAME_LENGTH = 255

/** No identifier holds NUL, so this is unambiguous. */
export const addressKey = (address: Address): string => `${address.actorType}\0${address.actorId}`

/** Why no database could hold `value` as an identifier, if that is so. */
export function identifierProblem(value: unknown, maxLength: number): string | undefined {
  if (typeof value !== "string") return `must be a string, not ${value === null ? "null" : typeof value}`
  if (value === "") return "must not be empty"
  if (value.length > maxLength) return `has ${value.length} characters and the limit is ${maxLength}; use a hash of it`
  if (value.includes("\0")) return "must not contain a NUL character"
  if (!value.isWellFormed()) return "must not contain half of a surrogate pair"
  return undefined
}

export function checkIdentifier(subject: string, value: unknown, maxLength = MAX_ID_LENGTH): string {
  const problem = identifierProblem(value, maxLength)
  if (problem) throw new InvalidPayload(`${subject} ${problem}`)
  return value as string
}

/** An actor id or a reminder key: a non-empty string, or a number, which means the same as its text. */
export const checkId = (subject: string, id: unknown): string =>
  checkIdentifier(subject, Number.isFinite(id) || typeof id === "bigint" ? String(id) : id)

const MAX_TIME = 8_640_000_000_000_000

/** Milliseconds since the epoch, from a `Date` or a number. */
export function checkTime(subject: string, time: unknown): number {
  const milliseconds = time instanceof Date ? time.getTime() : time
  if (typeof milliseconds !== "number" || !(Math.abs(milliseconds) <= MAX_TIME)) {
    throw new InvalidPayload(`${subject} must be a valid Date, such as new Date(Date.now() + 60_000)`)
  }
  return Math.ceil(milliseconds)
}
