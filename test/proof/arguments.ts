function refuse(message: string): never {
  console.error(message)
  process.exit(2)
}

export const wholeNumber = (name: string, text: string): number =>
  /^[1-9]\d*$/.test(text) ? Number(text) : refuse(`--${name} must be a positive integer, not "${text}".`)

export const choice = <const A extends string>(name: string, text: string, choices: ReadonlyArray<A>): A =>
  choices.find((each) => each === text) ?? refuse(`--${name} must be one of ${choices.join(", ")}, not "${text}".`)

const FAMILIES = ["sqlite", "postgresql", "mysql"] as const

/** The one that `--database` names, or all of them. */
export const databases = (text: string | undefined) => (text ? [choice("database", text, FAMILIES)] : FAMILIES)
