import type { Address } from "../domain/address.ts"
import type { MessageOptions } from "../domain/envelope.ts"
import type { MessageHandle, ReminderQuery, Request, WaitOptions } from "../services/ActorClient.ts"
import type { RemoteFailure } from "./failures.ts"

/** A call that stores a message. Its arguments are JSON text, and the caller has chosen its request id. */
export interface RemoteMessage extends Pick<Request, "operation" | "kind"> {
  readonly method: "call" | "send" | "enqueueInternal"
  readonly requestId: string
  readonly arguments: string
}

/** One method of `ActorClient` and its input. It survives structured cloning if its authorization context does. */
export type RemoteCall = { readonly options: MessageOptions & WaitOptions } & (
  | { readonly method: "findByRequestId"; readonly address: Address | undefined; readonly id: string }
  | ({ readonly address: Address } & (
      | RemoteMessage
      | { readonly method: "wait" | "inspect"; readonly message: MessageHandle }
      | { readonly method: "findByKey"; readonly key: string }
      | { readonly method: "readReminders"; readonly query: ReminderQuery }
      | { readonly method: "readInstance" | "destroy" }
    ))
)

/** How a call ended. A defect is what the serving side did not declare, such as a policy that threw. */
export type RemoteReply =
  | { readonly _tag: "Success"; readonly value: unknown }
  | { readonly _tag: "Failure" | "Defect"; readonly error: RemoteFailure }
