/** The part of an id that holds its time. Ids made before `time` sort below it. */
export function idPrefix(time: number): string {
  const hex = Math.max(0, time).toString(16).padStart(12, "0")
  return `${hex.slice(0, 8)}-${hex.slice(8)}`
}

/**
 * Makes version 7 UUIDs from random version 4 ones. Their order in time keeps inserts at the end of an index, and
 * lets retention and paging walk the primary key.
 */
export function makeIdSource(now: () => number, randomUuid: () => string): () => string {
  let time = Number.NaN
  let prefix = ""
  return () => {
    if (time !== (time = now())) prefix = `${idPrefix(time)}-7`
    return prefix + randomUuid().slice(15)
  }
}

export const isId = (value: unknown): value is string =>
  typeof value === "string" && /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/.test(value)
