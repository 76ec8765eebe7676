import { type ErrorSummary, SolidObjectsError } from "../../domain/errors.ts"

/** No leader answered in time. A call or a send may still run: repeat it under `details.idempotencyKey`. */
export class TabInvocationTimeout extends SolidObjectsError {
  readonly _tag = "TabInvocationTimeout"
  readonly details: { readonly requestId: string | undefined; readonly idempotencyKey: string | undefined }
  constructor(message: string, details: TabInvocationTimeout["details"]) {
    super(message)
    this.details = details
  }
}

/** An `invoke` failed in the leader, as `details` and `cause` say, or the leader went away during a `destroy`. */
export class TabInvocationFailed extends SolidObjectsError {
  readonly _tag = "TabInvocationFailed"
  readonly details: ErrorSummary
  constructor(details: ErrorSummary, options?: ErrorOptions) {
    super(`${details.name}: ${details.message}`, options)
    this.details = details
  }
}
