import * as Errors from "../domain/errors.ts"
import { summarize } from "../domain/failure.ts"

/** An error as data. Structured cloning would keep only its message. */
export interface RemoteFailure extends Errors.ErrorSummary {
  /** The members of one of this package's errors. */
  readonly members?: object | undefined
  readonly cause?: RemoteFailure | undefined
}

const MAX_CAUSES = 3

const classes: Readonly<Record<string, { readonly prototype: Error }>> = { ...Errors, TypeError, RangeError }

export function encodeFailure(thrown: unknown, depth = 0): RemoteFailure {
  const summary = summarize(thrown)
  if (!(thrown instanceof Errors.SolidObjectsError)) return summary
  const { cause, ...members } = thrown as Error
  return {
    ...summary,
    // An application's subclass may hold anything, so only ours travel whole.
    members: Object.hasOwn(classes, summary.name) ? members : undefined,
    cause: cause === undefined || depth === MAX_CAUSES ? undefined : encodeFailure(cause, depth + 1),
  }
}

/** One of this package's errors comes back as its class. Any other keeps its name and its message. */
export function decodeFailure({ name, message, members, cause }: RemoteFailure): Error {
  const error = new Error(message, cause && { cause: decodeFailure(cause) })
  if (!Object.hasOwn(classes, name)) return Object.assign(error, { name })
  return Object.assign(Object.setPrototypeOf(error, classes[name]!.prototype) as Error, members)
}
