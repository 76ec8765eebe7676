import * as Context from "effect/Context"
import type * as Stream from "effect/Stream"
import type { Address } from "../domain/address.ts"
import type { InvalidPayload, StateMigrationError, UnknownPayloadBroadcast } from "../domain/errors.ts"
import type { RealtimeEnvelope } from "../protocol/frames.ts"
import type { AccessOptions, ReadError } from "../services/ActorClient.ts"
import type { Contract } from "./definition.ts"

/** Why a subscription could not start. */
export type SubscribeError = ReadError | InvalidPayload | StateMigrationError | UnknownPayloadBroadcast

/** What a typed subscription is made of. It speaks JSON, and authorizes. */
export class Subscriptions extends Context.Service<
  Subscriptions,
  {
    /** The committed projection, then every change. A reader that falls behind gets changes merged. */
    readonly follow: (
      contract: Contract,
      request: Address & AccessOptions & { readonly payloads: ReadonlyArray<string> },
    ) => Stream.Stream<RealtimeEnvelope, SubscribeError>
  }
>()("solid-objects/Subscriptions") {}
