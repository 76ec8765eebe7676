import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Tracer from "effect/Tracer"
import { ActivationFailed, SolidObjectsError } from "../domain/errors.ts"
import type { ActorClient } from "../services/ActorClient.ts"
import { CurrentTurn } from "../services/CurrentTurn.ts"
import type { Ambient } from "./ambient.ts"

/** All that a reference needs of a runtime, whether its actors run here or somewhere else. */
export interface Caller {
  readonly isOpen: boolean
  open(): Promise<unknown>
  run<A>(effect: Effect.Effect<A, unknown, ActorClient>): Promise<A>
}

/** An error that a fiber made has no frame of the application's. This gives it those of whoever awaits it. */
async function throwFromCaller(error: Error): Promise<never> {
  // The awaiting frames can be traced only once the caller's Promise follows this one, which takes a tick.
  await Promise.resolve().then()
  Error.captureStackTrace?.(error)
  throw error
}

/** Runs an Effect as part of the Promise code's turn and span. A failed activation is thrown as its cause. */
export function runInAmbient<A, R>(
  effect: Effect.Effect<A, unknown, R>,
  services: Context.Context<R>,
  ambient: Ambient | undefined,
): Promise<A> {
  let context = ambient?.span ? Context.add(services, Tracer.ParentSpan, ambient.span) : services
  if (ambient?.turn) context = Context.add(context, CurrentTurn, ambient.turn)
  return new Promise((resolve, reject) =>
    Effect.runForkWith(context)(effect).addObserver((exit) => {
      if (Exit.isSuccess(exit)) return resolve(exit.value)
      const error = Cause.squash(exit.cause)
      if (error instanceof ActivationFailed) reject(error.cause)
      else if (error instanceof SolidObjectsError) resolve(throwFromCaller(error))
      else reject(error)
    }),
  )
}
