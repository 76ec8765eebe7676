import * as Flag from "effect/cli/Flag"

/** A whole number from 1 to `most`. */
export const countFlag = (name: string, most: number, description: string): Flag.Flag<number> =>
  Flag.Int(name).pipe(
    Flag.filter(
      (value) => value >= 1 && value <= most,
      () => `a whole number from 1 to ${most}`,
    ),
    Flag.withDescription(description),
  )

/** A flag that is off unless it is given. */
export const switchFlag = (name: string, description: string): Flag.Flag<boolean> =>
  Flag.Boolean(name).pipe(Flag.withDescription(description), Flag.withDefault(false))
