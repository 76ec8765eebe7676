import type { Address } from "../domain/address.ts"
import type { DeliveryRow } from "../domain/records.ts"
import type { RemoteCall } from "../remote/calls.ts"
import type { AccessOptions } from "../services/ActorClient.ts"

/** Starts a session's subscription, or repeats it. It is answered with the replay and the payloads, as JSON texts. */
export interface SubscribeCall extends AccessOptions {
  readonly method: "subscribe"
  readonly session: string
  readonly expiresAt: number
  readonly payloads: ReadonlyArray<string>
}

/** One method of an actor's administration. `subject` is the id or the name that it is about. */
export interface AdministerCall {
  readonly method: "administer"
  readonly action: string
  readonly subject?: string | undefined
  readonly options: AccessOptions
}

/** What an actor's object is asked, by a Worker, by another actor's object or by a session. */
export type ObjectCall =
  | RemoteCall
  | ({ readonly address: Address } & (
      | SubscribeCall
      | AdministerCall
      | { readonly method: "unsubscribe"; readonly session: string }
      | { readonly method: "deliver"; readonly deliveries: ReadonlyArray<DeliveryRow> }
    ))

/** The methods of an actor's object. They are for this package and the platform to call. */
export interface ActorHost {
  serve(call: unknown): Promise<unknown>
  alarm(): Promise<void>
}

/** The methods of a session's object. They are for this package and the platform to call. */
export interface SessionHost {
  fetch(request: unknown): Promise<Response>
  /** Passes an actor's frames on. */
  publish(actor: Address, frames: ReadonlyArray<string>): Promise<void>
  alarm(): Promise<void>
}
