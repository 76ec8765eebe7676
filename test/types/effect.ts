// Compiled with the rest of this folder by its test, and never run.
import { Context, Effect, Layer, Schema } from "effect"
import type { SqlClient } from "effect/sql/SqlClient"
import { Actor, type ActorClient, type Registry, SolidObjects } from "solid-objects/effect"
import { expectTypeOf } from "vitest"

class SoldOut extends Schema.TaggedError<SoldOut>()("SoldOut", { left: Schema.Int }) {}
class Undeclared extends Schema.TaggedError<Undeclared>()("Undeclared", {}) {}
class Prices extends Context.Service<Prices, { readonly each: number }>()("Prices") {}
class Staff extends Context.Service<Staff, ReadonlySet<unknown>>()("Staff") {}

const Charge = Actor.effect("charge", { payload: { cents: Schema.BigInt }, success: Schema.String })
const Audit = Actor.commitAction("audit", { payload: { line: Schema.String } })

const Show = Actor.make("Show", {
  state: Schema.Struct({ free: Schema.Int, opens: Schema.Date }),
  initial: { free: 100, opens: new Date() },
  operations: {
    hold: { payload: { id: Schema.String, seats: Schema.Int }, success: Schema.Int, error: SoldOut },
    expire: { payload: { id: Schema.String } },
    charged: { payload: Charge.Success },
  },
  queries: { free: { success: Schema.Int } },
})

expectTypeOf<Actor.StateOf<typeof Show>>().toEqualTypeOf<{ readonly free: number; readonly opens: Date }>()
expectTypeOf<Actor.SelfOf<typeof Show>>().toEqualTypeOf<Parameters<Parameters<typeof Show.of>[0]["hold"]>[1]>()

// @ts-expect-error the initial state must fit
Actor.make("Bad", { state: { n: Schema.Int }, initial: { n: "0" }, operations: {} })

const plain = Show.of({ hold: () => 1, expire() {}, charged() {}, free: (_, self) => self.state.free })

const ShowLive = Show.toLayer({
  hold: Effect.fnUntraced(function* ({ id, seats }, self) {
    expectTypeOf(seats).toEqualTypeOf<number>()
    expectTypeOf(self.state).toEqualTypeOf<{ readonly free: number; readonly opens: Date }>()
    if (seats > self.state.free) return yield* new SoldOut({ left: self.state.free })
    self.schedule({ after: "10 minutes" }).expire({ id })
    return seats * (yield* Prices).each
  }),
  expire({ id }, self) {
    self.emit(Charge, { cents: 1n }, { onSuccess: "charged" })
    self.commit(Audit, { line: id })
    self.sendTo(Show, "other").hold({ id, seats: 1 })
    // @ts-expect-error the state must fit
    self.state = { ...self.state, free: "none" }
    // @ts-expect-error an effect's payload
    self.emit(Charge, { cents: 1 })
    // @ts-expect-error this operation cannot take the effect's result
    self.emit(Charge, { cents: 1n }, { onSuccess: "hold" })
    // @ts-expect-error a commit action's payload
    self.commit(Audit, { text: id })
    // @ts-expect-error a reminder's operation
    self.schedule({ after: 1 }).expired({ id })
    // @ts-expect-error a cancelled operation
    self.unschedule("expired")
    // @ts-expect-error a staged send's payload
    self.sendTo(Show, "other").hold({ id })
  },
  charged: ({ result }) => void expectTypeOf(result).toEqualTypeOf<string>(),
  free(_, self) {
    // @ts-expect-error a query changes nothing
    self.state = { free: 0, opens: new Date() }
    return self.state.free
  },
})

// @ts-expect-error a handler is missing
Show.toLayer({ hold: () => 1 })
// @ts-expect-error the result must fit
Show.toLayer({ ...plain, hold: () => "one" })
// @ts-expect-error the error must be declared
Show.toLayer({ ...plain, hold: () => Effect.fail(new Undeclared()) })
// @ts-expect-error an operation without a result has no undeclared error either
Show.toLayer({ ...plain, expire: () => Effect.fail(new Undeclared()) })
// @ts-expect-error an effect's result must fit
Charge.toLayer(() => Effect.succeed(1))

expectTypeOf(ShowLive).toEqualTypeOf<Layer.Layer<never, never, Registry | Prices>>()
expectTypeOf(Show.toLayer(plain)).toEqualTypeOf<Layer.Layer<never, never, Registry>>()
expectTypeOf(Show.toLayer(Effect.as(Effect.service(Staff), plain))).toEqualTypeOf<
  Layer.Layer<never, never, Registry | Staff>
>()
const scoped = Show.toLayerScoped(() =>
  Effect.as(
    Effect.addFinalizer(() => Effect.service(Staff)),
    plain,
  ),
)
expectTypeOf(scoped).toEqualTypeOf<Layer.Layer<never, never, Registry | Staff>>()

const runtime = SolidObjects.layer({
  leaseDuration: "45 seconds",
  authorize: { message: ({ authorizationContext }) => Staff.useSync((staff) => staff.has(authorizationContext)) },
})
const App = Layer.provideMerge(ShowLive, runtime)
expectTypeOf<Layer.Services<typeof App>>().toEqualTypeOf<SqlClient | Prices | Staff>()
const open = SolidObjects.layer({ authorize: SolidObjects.allowAll })
expectTypeOf<Layer.Services<typeof open>>().toEqualTypeOf<SqlClient>()
// @ts-expect-error a misspelt option
SolidObjects.layer({ leaseDurration: 1 })

const program = Effect.gen(function* () {
  const show = yield* Show.ref("opening-night")
  expectTypeOf(yield* show.free()).toEqualTypeOf<number>()
  expectTypeOf((yield* show.snapshot()).opens).toEqualTypeOf<Date>()
  expectTypeOf(yield* (yield* show.send.hold({ id: "h", seats: 1 })).wait()).toEqualTypeOf<number>()
  // @ts-expect-error no such operation
  yield* Effect.succeed(show.holds)
  // @ts-expect-error a payload's field is missing
  yield* show.hold({ id: "h" })
  // @ts-expect-error a query cannot be sent
  yield* Effect.succeed(show.send.free)
  // @ts-expect-error this operation declares no such error
  void show.expire({ id: "h" }).pipe(Effect.catchTag("SoldOut", () => Effect.void))
  return yield* show.hold({ id: "h", seats: 2 }).pipe(
    Effect.catchTag("SoldOut", (error) => Effect.succeed(error.left)),
    Effect.catchTag("SyncTimeout", (error) => error.messageReference.wait()),
  )
})
expectTypeOf<Effect.Success<typeof program>>().toEqualTypeOf<number>()
expectTypeOf<Effect.Services<typeof program>>().toEqualTypeOf<ActorClient>()
expectTypeOf<Effect.Error<typeof program>>().not.toBeAny()
expectTypeOf<Effect.Error<typeof program>>().toExtend<{ readonly _tag: string }>()
