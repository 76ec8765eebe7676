import { SyncTimeout as Timeout, type SyncTimeoutDetails } from "../domain/errors.ts"
import type { MessageReference } from "./MessageReference.ts"

/** The message is stored and will still run, but its result did not come in time. */
export type SyncTimeout = Timeout<MessageReference>

/** The same class as in the Effect API, typed so that `instanceof` reveals a `MessageReference`. */
export const SyncTimeout: new (details: SyncTimeoutDetails, messageReference: MessageReference) => SyncTimeout = Timeout
