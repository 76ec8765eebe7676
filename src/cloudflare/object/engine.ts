import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { makeRegistry, Registry } from "../../actor/Registry.ts"
import { OperatorIdentity } from "../../admin/audit.ts"
import { VERSION } from "../../domain/version.ts"
import { layerInProcess } from "../../drivers/wakeUp/inProcess.ts"
import { ActorClientLive } from "../../engine/client.ts"
import { Committer } from "../../engine/Committer.ts"
import { EffectOutbox } from "../../engine/EffectOutbox.ts"
import { Follower } from "../../engine/Follower.ts"
import { Mailroom } from "../../engine/Mailroom.ts"
import { Presence } from "../../engine/Presence.ts"
import { Reaper } from "../../engine/Reaper.ts"
import { ShutdownBudget } from "../../engine/ShutdownBudget.ts"
import { Slots } from "../../engine/Slots.ts"
import { Turns } from "../../engine/Turns.ts"
import type { Configuration } from "../../runtime/layer.ts"
import { Authorization } from "../../services/Authorization.ts"
import { Commits } from "../../services/Commits.ts"
import { Database } from "../../services/Database.ts"
import { Host } from "../../services/Host.ts"
import { Instrumentation } from "../../services/Instrumentation.ts"
import { Polling } from "../../services/Polling.ts"
import { Settings } from "../../services/Settings.ts"
import { DatabaseClockLive } from "../../store/clock.ts"
import type { DurableObjectsBackend } from "../backend.ts"
import { ObjectStore, openStore } from "./ObjectStore.ts"
import { HostObject, Placement, placementOf } from "./Placement.ts"

const host = Host.of({
  hostname: "durable-object",
  hostProcessId: 0,
  metadata: { solidObjectsVersion: VERSION },
  randomUuid: () => crypto.randomUUID(),
  inBackground: (effect) => effect,
})

/** The platform runs one instance of an object at a time, so there are no peers to tell and no process row. */
const presenceAs = (id: string): Presence["Service"] => ({
  id,
  checkSchema: Effect.void,
  ensure: Effect.void,
  serve: () => {},
  hasServed: () => true,
  draining: Effect.void,
  stop: Effect.void,
})

/** Every instance of an object holds leases under this one name, so none waits for the lease of the one before. */
const PERMANENT_OWNER = presenceAs("00000000-0000-7000-8000-000000000000")

// Effects are claimed under a name that lasts for one instance, which makes orphans of the claims of the one before.
const effectOutbox = Layer.provide(
  EffectOutbox.layer,
  Layer.sync(Presence, () => presenceAs(crypto.randomUUID())),
)

// Another actor gets no slot here. The relay takes its deliveries to its own object.
const ownSlot = Layer.effect(
  Slots,
  Effect.map(Effect.all([Slots, Placement]), ([slots, { isHere }]) =>
    Slots.of({ ...slots, expectDeliveries: (target) => (isHere(target) ? slots.expectDeliveries(target) : undefined) }),
  ),
).pipe(Layer.provide(Slots.layer))

const services = ActorClientLive.pipe(
  Layer.provideMerge(Mailroom.layer),
  Layer.provideMerge(Committer.layer),
  Layer.provideMerge(Follower.layer),
  Layer.provideMerge(Turns.layer),
  Layer.provideMerge(Reaper.layer),
  Layer.provideMerge(effectOutbox),
  Layer.provideMerge(ownSlot),
  Layer.provideMerge(ShutdownBudget.layer),
  Layer.provideMerge(DatabaseClockLive),
  Layer.provideMerge(layerInProcess),
)

const foundations = Effect.fnUntraced(function* (configuration: Configuration, backend: DurableObjectsBackend) {
  const object = yield* HostObject
  const store = openStore(object.state.storage, configuration.settings.tableNamePrefix)
  return Context.make(HostObject, object).pipe(
    Context.add(ObjectStore, store),
    Context.add(Database, store.database),
    Context.add(Placement, placementOf(backend, object.state)),
    Context.add(Host, host),
    Context.add(Presence, PERMANENT_OWNER),
    Context.add(Polling, false),
    Context.add(Commits, new Map()),
    Context.add(Settings, configuration.settings),
    Context.add(Authorization, configuration.authorization),
    Context.add(OperatorIdentity, configuration.administrationIdentity),
    Context.add(Registry, configuration.registry ?? makeRegistry()),
    Context.add(Instrumentation, yield* Instrumentation.make("sqlite", configuration.instrumentation)),
  )
})

/** The engine of every other host, for one actor, over its object's own SQLite. */
export const objectEngine = (configuration: Configuration, backend: DurableObjectsBackend) =>
  Layer.provideMerge(services, Layer.effectContext(foundations(configuration, backend)))

export type Engine = Layer.Success<ReturnType<typeof objectEngine>>
