import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { baseClass } from "../drivers/durableObject/base.ts"
import { EventLoop } from "../drivers/durableObject/eventLoop.ts"
import type { ObjectClass } from "../drivers/durableObject/platform.ts"
import { replyOf } from "../remote/serve.ts"
import type { ActorHost, ObjectCall } from "./calls.ts"
import { type Handlers, HostedActor } from "./object/HostedActor.ts"
import { HostObject } from "./object/Placement.ts"

const BROKEN_RETRY = 60_000

/** The class of the objects that actors live in. Each builds the Layer at its first event. */
export function actorHost<Env>(
  layerFor: (env: Env) => Layer.Layer<HostedActor, unknown, HostObject>,
): ObjectClass<Env, ActorHost> {
  return class extends baseClass<Env>() {
    readonly #loop = new EventLoop()
    #opening: Promise<Handlers> | undefined
    #handlers: Handlers | undefined

    serve(call: ObjectCall): Promise<unknown> {
      if (this.#handlers) return this.#loop.handle(this.#loop.context, this.#handlers.serve(call))
      // A host that cannot start has stored nothing, so its caller is told why, and is left in no doubt.
      return this.#open().then(
        ({ serve }) => this.#loop.handle(this.#loop.context, serve(call)),
        (error: unknown) => Effect.runPromise(replyOf(Effect.die(error))),
      )
    }

    async alarm(): Promise<void> {
      // The platform gives up on an alarm that keeps failing, and a broken deployment must lose no reminder.
      const { alarm } = await this.#open().catch(async (error: unknown) => {
        await this.ctx.storage.setAlarm(Date.now() + BROKEN_RETRY)
        throw error
      })
      return this.#loop.handle(this.#loop.context, alarm)
    }

    /** A failed opening is forgotten, so that the next event tries again. */
    #open(): Promise<Handlers> {
      if (this.#opening) return this.#opening
      const loop = this.#loop
      const scope = Scope.makeUnsafe()
      const open = Effect.suspend(() => Layer.buildWithScope(layerFor(this.env), scope)).pipe(
        Effect.flatMap((built) => Context.get(built, HostedActor).start),
        Effect.onExit((exit) => (exit._tag === "Success" ? Effect.void : Scope.close(scope, exit))),
      )
      return (this.#opening = loop.handle(Context.add(loop.context, HostObject, { state: this.ctx, loop }), open).then(
        (handlers) => (this.#handlers = handlers),
        (error: unknown) => ((this.#opening = undefined), Promise.reject(error)),
      ))
    }
  }
}
