/** Says what is wrong with an option's value, or nothing. */
export type Rule = (value: unknown) => string | undefined

export const rule =
  (expected: string, accepts: (value: unknown) => boolean): Rule =>
  (value) =>
    accepts(value) ? undefined : expected

const MAX_MILLISECONDS = 100 * 366 * 86_400_000
const within = (value: unknown, most: number): value is number => typeof value === "number" && value <= most

export const positive = rule("a positive number of milliseconds", (v) => within(v, MAX_MILLISECONDS) && v > 0)
export const nonNegative = rule("zero or more milliseconds", (v) => within(v, MAX_MILLISECONDS) && v >= 0)
export const positiveInteger = rule("a positive integer", (v) => Number.isSafeInteger(v) && (v as number) > 0)
export const count = rule("zero or a positive integer", (v) => Number.isSafeInteger(v) && (v as number) >= 0)
export const aFunction = rule("a function", (v) => typeof v === "function")
export const aBoolean = rule("true or false", (v) => typeof v === "boolean")
export const aString = rule("a non-empty string", (v) => typeof v === "string" && v !== "")
export const anObject = rule("an object", (v) => typeof v === "object" && v !== null && !Array.isArray(v))
export const anything: Rule = () => undefined
export const oneOf = (...allowed: ReadonlyArray<string>): Rule =>
  rule(allowed.map((name) => `"${name}"`).join(" or "), (v) => allowed.includes(v as string))

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index)
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1]
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min(next[j]! + 1, row[j + 1]! + 1, row[j]! + (a[i] === b[j] ? 0 : 1)))
    }
    row = next
  }
  return row[b.length]!
}

/** " Did you mean ...?" for the candidate nearest to a misspelt name, or nothing when none is near. */
export function suggest(name: string, candidates: Iterable<string>): string {
  const stem = (text: string): string => text.toLowerCase().replace(/milliseconds$/, "")
  const typed = stem(name.slice(0, 64))
  let nearest = { candidate: "", distance: Infinity }
  for (const candidate of candidates) {
    const known = stem(candidate)
    const [short, long] = typed.length < known.length ? [typed, known] : [known, typed]
    // A dropped or added suffix, such as a unit, is a smaller mistake than its length suggests.
    const asPrefix = editDistance(short, long.slice(0, short.length)) + 1 + (long.length - short.length) / 8
    const distance = Math.min(editDistance(typed, known), short.length < 3 ? Infinity : asPrefix)
    if (distance < nearest.distance) nearest = { candidate, distance }
  }
  return nearest.distance > Math.max(2, typed.length / 2) ? "" : ` Did you mean "${nearest.candidate}"?`
}

const MAX_LISTED = 10

const helpWith = (name: string, known: ReadonlyArray<string>): string =>
  suggest(name, known) || (known.length > MAX_LISTED ? "" : ` Its options are ${known.join(", ")}.`)

// Strings can be connection URLs, so only short ones without credentials are shown.
const show = (value: unknown): string => {
  if (typeof value === "string")
    return value.length <= 40 && !value.includes("@") ? JSON.stringify(value) : "that string"
  return typeof value === "number" || typeof value === "boolean" || value === null || value === undefined
    ? String(value)
    : `a value of type ${typeof value}`
}

/** Throws a `TypeError` for the first unknown or invalid option. An `undefined` value means "not given". */
export function checkOptions(
  owner: string,
  options: unknown,
  rules: Readonly<Record<string, Rule>>,
  required: ReadonlyArray<string> = [],
): void {
  if (anObject(options)) throw new TypeError(`${owner} takes an object of options, not ${show(options)}.`)
  const given = options as Record<string, unknown>
  for (const name in given) {
    if (!Object.hasOwn(rules, name)) {
      throw new TypeError(`${owner} has no option "${name}".${helpWith(name, Object.keys(rules))}`)
    }
    const expected = given[name] === undefined ? undefined : rules[name]!(given[name])
    if (expected) throw new TypeError(`${owner}: option "${name}" must be ${expected}, not ${show(given[name])}.`)
  }
  for (const name of required) {
    if (given[name] === undefined) throw new TypeError(`${owner} needs the option "${name}".`)
  }
}

export function requireFunction(subject: string, value: unknown): void {
  if (aFunction(value)) throw new TypeError(`${subject} must be a function.`)
}
