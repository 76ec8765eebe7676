import { Effect, Layer, ManagedRuntime, Schema } from "effect"
import { Actor as ClassActor, createRuntime } from "solid-objects"
import { sqlite } from "solid-objects/database/sqlite"
import { Actor, SolidObjects } from "solid-objects/effect"
import { createTelemetry, Telemetry, type TelemetryOptions } from "solid-objects/telemetry"
import { expect, it, onTestFinished, vi } from "vitest"
import { families, scratchDatabase, sqlLayer } from "../support/databases.ts"
import { startCollector } from "./collector.ts"

const TRACE = "0af7651916cd43dd8448eb211c80319c"
const PARENT = "b7ad6b7169203331"

async function setUp(family: (typeof families)[number]) {
  const collector = await startCollector()
  const database = await scratchDatabase(family)
  onTestFinished(() => collector.close().then(database.drop))
  return { collector, database }
}

/** Each span as "service: name < its parent's name". */
const outline = (spans: Array<any>) =>
  spans
    .map(({ service, name, parentSpanId }) => {
      const parent = spans.find(({ spanId }) => spanId === parentSpanId)?.name ?? parentSpanId
      return `${service}: ${name} < ${parent}`
    })
    .toSorted()

it.each(families)(
  "one trace runs from a caller to another runtime's turn, effect and messages on %s",
  async (family) => {
    const { collector, database } = await setUp(family)
    const charge = Actor.effect("charge")
    const Ledger = Actor.make("Ledger", { state: {}, initial: {}, operations: { record: {} } })
    const Order = Actor.make("Order", {
      state: { paid: Schema.Boolean },
      initial: { paid: false },
      operations: { place: {}, paid: {} },
    })
    const recorded = Promise.withResolvers<void>()
    const handlers = Layer.mergeAll(
      charge.toLayer(() => Effect.withSpan(Effect.void, "gateway")),
      Ledger.toLayer({ record: () => Effect.sync(recorded.resolve) }),
      Order.toLayer({
        place: (_, self) => void self.emit(charge, undefined, { onSuccess: "paid" }),
        paid: (_, self) => self.sendTo(Ledger, "main").record(),
      }),
    )
    const base = (serviceName: string, roles: boolean) =>
      SolidObjects.layer({ authorize: SolidObjects.allowAll, roles }).pipe(
        Layer.provideMerge(Telemetry.layerOtlp({ url: collector.url, serviceName })),
        Layer.provide(sqlLayer(database)),
      )
    const web = ManagedRuntime.make(base("web", false))
    const worker = ManagedRuntime.make(Layer.provide(handlers, base("worker", true)))
    try {
      await web.runPromise(
        Effect.flatMap(Order.ref("o1"), (order) => order.send.place()).pipe(Effect.withSpan("checkout")),
      )
      await worker.context()
      await recorded.promise
    } finally {
      await Promise.all([web.dispose(), worker.dispose()])
    }

    expect(outline(collector.spans())).toEqual([
      "web: checkout < undefined",
      "worker: Ledger.record < Order.paid",
      "worker: Order.paid < Order.place",
      "worker: Order.place < checkout",
      "worker: effect charge < Order.place",
      "worker: gateway < effect charge",
    ])
    expect(new Set(collector.spans().map(({ traceId }) => traceId)).size).toBe(1)
  },
)

it("the Effect API's spans name an error's class and never its text", async () => {
  const { collector, database } = await setUp("sqlite")
  const secretly = () => Effect.die(new RangeError("hunter2"))
  const write = Actor.commitAction("write")
  const Vault = Actor.make("Vault", { state: {}, initial: {}, operations: { crash: {}, write: {} } })
  const live = Layer.merge(
    write.toLayer(secretly),
    Vault.toLayer({ crash: secretly, write: (_, self) => self.commit(write, undefined) }),
  ).pipe(
    Layer.provideMerge(SolidObjects.layer({ authorize: SolidObjects.allowAll, maxAttempts: 1 })),
    Layer.provide(sqlLayer(database)),
    Layer.provideMerge(Telemetry.layerOtlp({ url: collector.url, serviceName: "web" })),
  )
  await Vault.ref("a").pipe(
    Effect.flatMap((vault) => Effect.all([Effect.flip(vault.crash()), Effect.flip(vault.write())])),
    Effect.withSpan("request"),
    Effect.provide(live),
    Effect.runPromise,
  )
  expect(collector.spans().find(({ name }) => name === "Vault.crash").status.message).toBe("RangeError")
  const leaks = collector.spans().filter((span) => JSON.stringify(span).includes("hunter2"))
  expect(leaks.map(({ name }) => name)).toEqual([])
})

class Order extends ClassActor {
  static actorType = "Order"
  place() {
    this.emit("charge")
  }
  confirm() {}
}

function facade(path: string, otlp: TelemetryOptions["otlp"]) {
  const telemetry = createTelemetry({ otlp })
  const logger = { debug() {}, info() {}, warn() {}, error() {} }
  const runtime = createRuntime({ database: sqlite({ path }), authorizeMessage: () => true, telemetry, logger })
  return { telemetry, runtime }
}

it("the Promise API joins a trace, and carries it through an effect handler's own calls", async () => {
  const { collector, database } = await setUp("sqlite")
  const web = facade(database.url, { url: collector.url, serviceName: "web", headers: { "x-key": "k" } })
  const worker = facade(database.url, { url: `${collector.url}/`, serviceName: "worker" })
  await web.runtime.install()
  await web.telemetry.trace("checkout", () => web.runtime.ref(Order, "o1").send.place(), {
    traceparent: `00-${TRACE}-${PARENT}-01`,
  })
  await web.runtime.ref(Order, "untraced").confirm()
  await web.runtime.close()

  let header: string | undefined
  worker.runtime.register(Order).registerEffect("charge", async () => {
    await worker.runtime.ref(Order, "o2").confirm()
    header = worker.telemetry.traceparent()
  })
  const stop = new AbortController()
  const running = worker.runtime.run(stop.signal)
  await vi.waitFor(() => expect(header).toBeDefined(), 20_000).finally(() => stop.abort())
  await running
  await worker.runtime.close()

  const spans = collector.spans()
  expect(outline(spans)).toEqual([
    `web: checkout < ${PARENT}`,
    "worker: Order.confirm < effect charge",
    "worker: Order.place < checkout",
    "worker: effect charge < Order.place",
  ])
  expect(new Set(spans.map(({ traceId }) => traceId))).toEqual(new Set([TRACE]))
  expect(header).toBe(`00-${TRACE}-${spans.find(({ name }) => name === "effect charge").spanId}-01`)
  expect(collector.requests[0]!.headers).toMatchObject({ "x-key": "k" })
})

it("an unsampled trace exports nothing, and a malformed header starts a new one", async () => {
  const { collector } = await setUp("sqlite")
  const { telemetry, runtime } = facade(":memory:", { url: collector.url, serviceName: "web" })
  await runtime.install()
  const confirm = () => runtime.ref(Order, "o1").confirm()
  await telemetry.trace("unsampled", confirm, { traceparent: `00-${TRACE}-${PARENT}-00` })
  await telemetry.trace("fresh", confirm, { traceparent: "nonsense" })
  await runtime.close()
  expect(outline(collector.spans())).toEqual(["web: Order.confirm < fresh", "web: fresh < undefined"])
})

it("refuses bad options and a second runtime", async () => {
  expect(() => createTelemetry({ otlp: { url: "localhost:4318", serviceName: "web" } })).toThrow(
    /"url" must be an http/,
  )
  expect(() => createTelemetry({ oltp: {} } as never)).toThrow(/Did you mean "otlp"/)
  const { telemetry, runtime } = facade(":memory:", undefined)
  expect(() => createRuntime({ database: runtime.database, telemetry })).toThrow(/another runtime/)
  await runtime.close()
})
