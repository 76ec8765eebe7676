import { InvalidPayload, PayloadTooLarge } from "./errors.ts"

/** Anything that JSON can hold. */
export type JsonValue = null | boolean | number | string | ReadonlyArray<JsonValue> | JsonObject

/** A JSON object. */
export interface JsonObject {
  readonly [key: string]: JsonValue
}

export const MAX_DEPTH = 100

/** What a value is called in an error, and the option that limits its size. */
export interface Limit {
  readonly subject: string
  readonly option: string
  readonly bytes: number
}

interface Fault {
  readonly problem: string
  /** Innermost first, as it is collected on the way out. */
  readonly path: Array<{ readonly key: string | number; readonly parent: object }>
}

const fault = (problem: string): Fault => ({ problem, path: [] })

const CURES = new Map([
  ["Date", "use its toISOString() or getTime()"],
  ["Map", "use a plain object"],
  ["Set", "use an array"],
  ["Promise", "await it first"],
])

function notPlain(value: object): Fault {
  const name = value.constructor?.name
  const kind = name && name !== "Object" ? name : "class instance"
  return fault(`is a ${kind}, which JSON cannot hold; ${CURES.get(kind) ?? "use plain data"}`)
}

function findFault(value: unknown, depth: number): Fault | undefined {
  switch (typeof value) {
    case "string":
    case "boolean":
      return undefined
    case "number":
      return Number.isFinite(value) ? undefined : fault(`is ${value}; use a finite number or null`)
    case "undefined":
      return fault("is undefined; use null or leave it out")
    case "object":
      break
    default:
      return fault(`is a ${typeof value}, which JSON cannot hold; store a string or a number`)
  }
  if (value === null) return undefined
  if (depth === MAX_DEPTH) return fault(`is nested more than ${MAX_DEPTH} levels deep; flatten it`)
  if (Array.isArray(value)) {
    for (let key = 0; key < value.length; key++) {
      const found = findFault(value[key], depth + 1)
      if (found) return (found.path.push({ key, parent: value }), found)
    }
    return undefined
  }
  const prototype: unknown = Object.getPrototypeOf(value)
  if (prototype !== Object.prototype && prototype !== null && Object.getPrototypeOf(prototype) !== null) {
    return notPlain(value)
  }
  for (const key in value) {
    const found = findFault((value as Record<string, unknown>)[key], depth + 1)
    if (found) return (found.path.push({ key, parent: value }), found)
  }
  return undefined
}

// A cycle shows as excess depth, so the walk above needs no visited set.
function explain(subject: string, { problem, path }: Fault): string {
  const seen = new Set<object>()
  let where = subject
  for (const { key, parent } of path.toReversed()) {
    if (seen.has(parent)) return `${where} refers to an object that contains it; JSON cannot hold a cycle`
    seen.add(parent)
    where += typeof key === "string" && /^[A-Za-z_$][\w$]*$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`
  }
  return `${where} ${problem}`
}

const encoder = new TextEncoder()

export const byteLength = (text: string): number => encoder.encode(text).length

/** Whether `text` is over `bytes` in UTF-8. One UTF-16 unit is one to three bytes, so most texts need no count. */
export const exceeds = (text: string, bytes: number): boolean =>
  text.length > bytes || (text.length * 3 > bytes && byteLength(text) > bytes)

/** The JSON text of a value, or a thrown `InvalidPayload` with the path to what JSON would have lost or changed. */
export function encodeJson(value: unknown, limit: Limit): string {
  const found = findFault(value, 0)
  if (found) throw new InvalidPayload(explain(limit.subject, found))
  const text = JSON.stringify(value)
  if (exceeds(text, limit.bytes)) {
    throw new PayloadTooLarge(
      `${limit.subject} is ${byteLength(text)} bytes of JSON and the limit is ${limit.bytes}; ` +
        `make it smaller or raise ${limit.option}`,
    )
  }
  return text
}

function deepFreeze(value: unknown): void {
  if (typeof value !== "object" || value === null) return
  for (const child of Object.values(value)) deepFreeze(child)
  Object.freeze(value)
}

/** A deeply frozen copy of the value that `text` holds. */
export function parseFrozen(text: string): JsonValue {
  const value = JSON.parse(text) as JsonValue
  deepFreeze(value)
  return value
}

const sortKeys = (_: string, value: unknown): unknown =>
  typeof value === "object" && value !== null && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1)))
    : value

/** Whether two JSON texts hold the same value, whatever the order of their keys. */
export const sameJson = (a: string, b: string): boolean =>
  a === b || JSON.stringify(JSON.parse(a), sortKeys) === JSON.stringify(JSON.parse(b), sortKeys)
