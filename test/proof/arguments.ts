function refuse(message: string): never {
  console.error(message)
  process.exit(2)
}

export const wholeNumber = (name: string, text: string, least = 1): number =>
  /^\d+$/.test(text) && Number(text) >= least
    ? Number(text)
    : refuse(`--${name} must be an integer of at least ${least}, not "${text}".`)

export const choice = <const A extends string>(name: string, text: string, choices: ReadonlyArray<A>): A =>
  choices.find((each) => each === text) ?? refuse(`--${name} must be one of ${choices.join(", ")}, not "${text}".`)

const FAMILIES = ["sqlite", "postgresql", "mysql"] as const

/** The one that `--database` names, or all of them. */
export const databases = (text: string | undefined) => (text ? [choice("database", text, FAMILIES)] : FAMILIES)
