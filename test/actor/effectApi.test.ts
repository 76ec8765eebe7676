import { expect, it } from "@effect/vitest"
import { ConfigProvider, Context, Effect, Fiber, Layer, Option, Schema } from "effect"
import { TestClock } from "effect/testing"
import { Actor, InvalidActor, SolidObjects } from "solid-objects/effect"
import { TestSolidObjects } from "solid-objects/effect/testing"
import { scratchFor } from "../drivers/support.ts"
import { clocked, handlers, Job } from "../support/clocked.ts"
import { families, sqlLayer } from "../support/databases.ts"

class Overdrawn extends Schema.TaggedError<Overdrawn>()("Overdrawn", { short: Schema.BigInt, at: Schema.Date }) {}

const entry = { amount: Schema.BigInt, at: Schema.Date }
const Account = Actor.make("Account", {
  state: { balance: Schema.BigInt, last: Schema.Option(Schema.Date) },
  initial: { balance: 0n, last: Option.none() },
  operations: {
    post: { payload: entry, success: Schema.Struct(entry), error: Overdrawn },
    postLazily: { payload: entry, error: Overdrawn },
    crash: { error: Overdrawn, maxAttempts: 1 },
  },
  queries: { balance: { success: Schema.BigInt } },
})

function post({ amount, at }, self) {
  const balance = self.state.balance + amount
  self.state = { balance, last: Option.some(at) }
  return balance < 0n ? new Overdrawn({ short: -balance, at }) : Effect.succeed({ amount: balance, at })
}

const AccountLive = Account.toLayer({
  post,
  postLazily: (payload, self) => Effect.suspend(() => post(payload, self)),
  crash: () => Effect.die(new Overdrawn({ short: 1n, at: new Date(0) })),
  balance: (_, self) => self.state.balance,
})

const at = new Date("2030-01-02T03:04:05.678Z")
const huge = 2n ** 70n + 1n

it.live.each(families)("on %s, a caller with only the contract gets typed results, state and errors", (family) =>
  Effect.gen(function* () {
    const scratch = yield* Effect.promise(() => scratchFor(family))
    const runtime = (roles) =>
      Layer.provide(
        SolidObjects.layer({ authorize: SolidObjects.allowAll, roles, idlePollingInterval: 20, pollingInterval: 20 }),
        sqlLayer(scratch),
      )
    yield* Layer.build(Layer.provide(AccountLive, runtime(true)))
    const account = yield* Effect.provide(Account.ref("a"), yield* Layer.build(runtime(false)))
    expect(yield* account.post({ amount: huge, at })).toEqual({ amount: huge, at })
    for (const operation of ["post", "postLazily"]) {
      const error = yield* Effect.flip(account[operation]({ amount: -huge - 5n, at }, { idempotencyKey: operation }))
      expect(error).toBeInstanceOf(Overdrawn)
      expect(error).toMatchObject({ short: 5n, at })
      const message = Option.getOrThrow(yield* account.findBy({ idempotencyKey: operation }))
      expect(yield* Effect.flip(message.result())).toBeInstanceOf(Overdrawn)
      expect(yield* message.outcome()).toMatchObject({
        status: "rejected",
        attempts: 1,
        rejection: { code: "Overdrawn" },
      })
    }
    expect(yield* account.balance()).toBe(huge)
    expect(yield* account.snapshot()).toEqual({ balance: huge, last: Option.some(at) })
  }),
)

it.effect("a defect is no rejection whatever it holds, and a payload against its Schema is refused", () =>
  Effect.gen(function* () {
    const account = yield* Account.ref("a")
    const invalid = yield* Effect.flip(account.post({ amount: 1, at } as any))
    expect(invalid).toMatchObject({ _tag: "InvalidPayload", message: expect.stringContaining("amount") })
    const message = yield* account.send.crash()
    expect(message.sequence).toBe(1n)
    expect(yield* Effect.flip(message.wait())).toMatchObject({ _tag: "MessageFailed", details: { name: "Overdrawn" } })
  }).pipe(Effect.provide(clocked().layer(AccountLive))),
)

it.effect("a handler that interrupts itself has failed an attempt, and its actor goes on", () =>
  Effect.gen(function* () {
    const job = yield* Job.ref("a")
    const message = yield* job.send.run()
    yield* TestClock.adjust("1 hour")
    expect(yield* message.outcome()).toMatchObject({ status: "dead", attempts: 5 })
    expect(yield* job.add()).toBe(1)
  }).pipe(Effect.provide(clocked().layer(Job.toLayer(handlers(() => Effect.interrupt))))),
)

it.effect("interrupting a caller does not interrupt its turn", () =>
  Effect.gen(function* () {
    const job = yield* Job.ref("a")
    const caller = yield* Effect.forkChild(job.run())
    yield* TestClock.adjust("1 second")
    yield* Fiber.interrupt(caller)
    yield* TestClock.adjust("1 second")
    expect(yield* job.snapshot()).toEqual({ done: 1 })
  }).pipe(Effect.provide(clocked({ roles: false }).layer(Job.toLayer(handlers(() => Effect.sleep("2 seconds")))))),
)

class Rate extends Context.Service<Rate, number>()("Rate") {}

it.effect("a handler has its Layer's services and not its caller's, and a Scope that closes with the turn", () => {
  const seen = []
  const work = () =>
    Effect.acquireRelease(
      Rate.useSync((rate) => seen.push(rate)),
      () => Effect.sync(() => seen.push("closed")),
    )
  return Effect.gen(function* () {
    yield* Effect.provideService((yield* Job.ref("a")).run(), Rate, 99)
    expect(seen).toEqual([3, "closed"])
  }).pipe(Effect.provide(clocked().layer(Layer.provide(Job.toLayer(handlers(work)), Layer.succeed(Rate, 3)))))
})

it.effect(
  "toLayerScoped opens a Scope for each activation, and closes it on destroy and on a failed activation",
  () => {
    const log = []
    const live = Job.toLayerScoped(
      Effect.fnUntraced(function* ({ actorId, state }) {
        log.push(`open ${actorId} at ${state.done}`)
        yield* Effect.addFinalizer(() => Effect.sync(() => log.push(`close ${actorId}`)))
        return actorId === "bad" ? yield* Effect.fail("Refused") : handlers()
      }),
    )
    return Effect.gen(function* () {
      const job = yield* Job.ref("a")
      yield* Effect.all([job.add(), job.run(), TestClock.adjust("1 minute"), job.add(), job.destroy()])
      expect(yield* Effect.flip((yield* Job.ref("bad")).add())).toMatchObject({
        _tag: "ActivationFailed",
        cause: "Refused",
      })
      expect(log.slice(0, 6)).toEqual([
        "open a at 0",
        "close a",
        "open a at 2",
        "close a",
        "open bad at 0",
        "close bad",
      ])
    }).pipe(Effect.provide(clocked().layer(live)))
  },
)

it.effect("a policy can be an Effect with services, and the context can come from the fiber", () => {
  const message = ({ authorizationContext }) => Rate.useSync((rate) => rate === authorizationContext)
  const runtime = Layer.provide(TestSolidObjects.layer({ authorize: { message } }), Layer.succeed(Rate, 3))
  return Effect.gen(function* () {
    const job = yield* Job.ref("a")
    const asThree = Effect.provideService(SolidObjects.AuthorizationContext, 3)
    expect(yield* asThree(job.add())).toBe(1)
    for (const denied of [job.add(), asThree(job.add(undefined, { authorizationContext: 4 }))])
      expect((yield* Effect.flip(denied))._tag).toBe("Unauthorized")
  }).pipe(Effect.provide(Layer.provideMerge(Job.toLayer(handlers()), runtime)))
})

it.effect("layerConfig takes limits from the environment over its options, and names a bad variable", () =>
  Effect.gen(function* () {
    const configured = (env) =>
      SolidObjects.layerConfig({ authorize: SolidObjects.allowAll, maxMailboxLength: 100, roles: false }).pipe(
        Layer.provide([
          sqlLayer({ family: "sqlite", url: ":memory:" }),
          ConfigProvider.layer(ConfigProvider.fromEnv({ env })),
        ]),
      )
    const sendTwo = Effect.flatMap(Job.ref("a"), (job) =>
      Effect.replicateEffect(job.send.add(undefined, { delay: "1 hour" }), 2),
    )
    const failureWith = (env) => Effect.flip(Effect.provide(sendTwo, configured(env)))
    expect(
      (yield* failureWith({ SOLID_OBJECTS_MAX_MAILBOX_LENGTH: "1", SOLID_OBJECTS_LEASE_DURATION: "45 seconds" }))._tag,
    ).toBe("MailboxFull")
    for (const [name, value] of [
      ["SOLID_OBJECTS_LEASE_DURATION", "soon"],
      ["SOLID_OBJECTS_MAX_ATTEMPTS", "0"],
    ])
      expect(yield* failureWith({ [name]: value })).toMatchObject({
        _tag: "ConfigError",
        message: expect.stringContaining(name),
      })
  }),
)

it.effect("a missing handler, or a second Layer for one type, fails when it is built", () =>
  Effect.gen(function* () {
    for (const code of [[Job.toLayer({ add: () => 1 } as any)], [Job.toLayer(handlers()), Job.toLayer(handlers())]])
      expect(yield* Effect.catchDefect(Layer.build(clocked().layer(...code)), Effect.succeed)).toBeInstanceOf(
        InvalidActor,
      )
  }),
)

it("a contract that cannot work is refused when it is made", () => {
  const make = (more) => () =>
    Actor.make("Bad", { state: { n: Schema.Int }, initial: { n: 0 }, operations: {}, ...more })
  expect(make({ operations: { send: {} } })).toThrow(InvalidActor)
  expect(make({ operations: { a: {} }, queries: { a: {} } })).toThrow(InvalidActor)
  expect(make({ initial: { n: "zero" } })).toThrow("Schema")
  expect(make({ operations: { a: { sucess: Schema.Int } } })).toThrow('Did you mean "success"?')
})
