import { rule, type Rule } from "../domain/options.ts"

/** Accepts a URL with one of the schemes. The first is shown as the example. */
export const aUrl = (...schemes: ReadonlyArray<string>): Rule =>
  rule(
    `a URL that starts with ${schemes[0]}://`,
    (value) =>
      typeof value === "string" && schemes.some((scheme) => value.startsWith(`${scheme}://`)) && URL.canParse(value),
  )
