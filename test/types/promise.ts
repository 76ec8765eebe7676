// Compiled with the rest of this folder by its test, and never run.
import { Actor, createRuntime, type Database, type MessageReference, SyncTimeout } from "solid-objects"
import { expectTypeOf } from "vitest"

class Show extends Actor {
  static override actorType = "Show"
  seats: Array<{ id: string }> = []
  #secret = 0
  get free(): number {
    return 100 - this.seats.length - this.#secret
  }
  async hold({ id }: { id: string }): Promise<{ ids: Array<string> }> {
    this.schedule({ at: new Date() }).expire({ id })
    this.sendTo(Show.ref("other")).hold({ id })
    // @ts-expect-error a reminder's operation
    this.schedule({ at: new Date() }).expired({ id })
    // @ts-expect-error a reminder's arguments
    this.schedule({ at: new Date() }).expire({ id: 1 })
    // @ts-expect-error a staged send's arguments
    this.sendTo(Show.ref("other")).hold({})
    return { ids: [id] }
  }
  expire(_hold: { id: string }): void {}
  protected override onActivate(): void {}
}

declare const database: Database
const runtime = createRuntime({
  database,
  authorizeMessage: ({ operation }) => (expectTypeOf(operation).toEqualTypeOf<string>(), true),
})
// @ts-expect-error a misspelt option
createRuntime({ database, maxAtempts: 1 })

const show = runtime.ref(Show, 1)
expectTypeOf(Show.ref("a")).toEqualTypeOf(show)
expectTypeOf(await show.hold({ id: "h" })).toEqualTypeOf<{ readonly ids: ReadonlyArray<string> }>()
expectTypeOf(await show.with({ idempotencyKey: "k" }).expire({ id: "h" })).toEqualTypeOf<null>()
expectTypeOf(show.free).toEqualTypeOf<Promise<number>>()
expectTypeOf(await show.send.expire({ id: "h" })).toEqualTypeOf<MessageReference<null>>()
expectTypeOf(await show.snapshot()).toEqualTypeOf<{
  readonly seats: ReadonlyArray<{ readonly id: string }>
  readonly free: number
}>()
expectTypeOf<keyof typeof show.send>().toEqualTypeOf<"hold" | "expire" | "with">()

// @ts-expect-error no such operation
await show.holds({ id: "h" })
// @ts-expect-error the arguments must fit
await show.hold({ id: 1 })
// @ts-expect-error the base class's members are not operations
await show.emit("mail")
// @ts-expect-error a call cannot be delayed
show.with({ availableAt: new Date() })

declare const error: unknown
if (error instanceof SyncTimeout) expectTypeOf(error.messageReference).toEqualTypeOf<MessageReference>()
