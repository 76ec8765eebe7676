// One application in both APIs, for the tests that restart workerd or hold its WebSockets from outside.
import { env } from "cloudflare:workers"
import { Effect, Layer, Schedule, Schema } from "effect"
import * as Promises from "solid-objects/cloudflare"
import { Actor, SolidObjects } from "solid-objects/effect/cloudflare"
import { answering } from "./answering.ts"

/** What this process has seen. Reading it wakes no object. */
const seen = { heard: [] as Array<string>, wakes: {} as Record<string, number>, revoked: [] as Array<string> }
const hear = (actorId, what) => void seen.heard.push(`${actorId} ${what}`)

/** Work that names this process never ends in it. */
let boot: string | undefined
const never = () => new Promise<never>(() => {})
const attempt = async (actorId, what, args) => (args.boot === boot ? never() : hear(actorId, what))
const tryOnce = (actorId, args) => (args.boot === boot ? JSON.parse("{") : hear(actorId, "retried"))

class Room extends Promises.Actor {
  static actorType = "Room"
  static payloads = { mine: (room, user) => ({ user, count: room.count }) }
  count = 0

  observables() {
    return { count: Promises.broadcastValue(this.count), isEven: this.count % 2 === 0 }
  }
  add() {
    return ++this.count
  }
  remind({ after }) {
    this.schedule({ afterMilliseconds: after, everyMilliseconds: after }).note({ what: "reminded" })
  }
  retry(args) {
    tryOnce(this.actorId, args)
  }
  async hang(args) {
    await attempt(this.actorId, `turn ${this.currentMessage!.attempt}`, args)
  }
  order(args) {
    this.emit("slow", { arguments: args, onSuccess: "note" })
    this.emit("slow", { arguments: args, onRecovery: "note" })
  }
  note({ what, outcome, result }) {
    hear(this.actorId, what ?? outcome ?? result)
  }
}

const any = { payload: Schema.Record(Schema.String, Schema.Unknown), success: Schema.Unknown }
const Slow = Actor.effect("slow", any)
const TypedRoom = Actor.make("Room", {
  state: { count: Schema.Int },
  initial: { count: 0 },
  operations: { add: any, remind: any, retry: any, hang: any, order: any, note: any },
  observables: {
    count: { schema: Schema.Int, of: ({ count }) => count },
    isEven: { of: ({ count }) => count % 2 === 0 },
  },
  payloads: { mine: { schema: Schema.Unknown, of: ({ count }, user) => ({ user, count }) } },
})
const RoomLive = TypedRoom.toLayer({
  add: (_, self) => (self.state = { count: self.state.count + 1 }).count,
  remind: ({ after }, self) => self.schedule({ after, every: after }).note({ what: "reminded" }),
  retry: (args, self) => tryOnce(self.actorId, args) ?? null,
  hang: (args, self) =>
    Effect.as(
      Effect.promise(() => attempt(self.actorId, `turn ${self.message.attempt}`, args)),
      null,
    ),
  order: (args, self) => [self.emit(Slow, args, { onSuccess: "note" }), self.emit(Slow, args, { onRecovery: "note" })],
  note: ({ what, outcome, result }, self) => hear(self.actorId, what ?? outcome ?? result) ?? null,
})

const slow = (args, { actorId, attempt: count }) => attempt(actorId, `effect ${count}`, args).then(() => "succeeded")
const backendOf = (api) => Promises.durableObjects({ namespace: env[api], sessions: env[`${api}Sessions`] })
const subscription = ({ actorId }) => actorId !== "private"
const contextOf = ({ sessionId }) => (seen.revoked.includes(sessionId) ? undefined : `user ${sessionId}`)
const sessionLimits = { maxSubscriptions: 2, maxFrameBytes: 500 }

/** Counts each time that the platform makes an instance: an actor's under its name, and sessions together. */
const counted = (Host, sessions?: string) =>
  class extends Host {
    constructor(state, environment) {
      super(state, environment)
      const name = sessions ?? JSON.parse(state.id.name ?? "[]")[1]
      seen.wakes[name] = (seen.wakes[name] ?? 0) + 1
    }
    subscribers() {
      return this.ctx.storage.sql.exec("SELECT COUNT(*) AS count FROM solid_objects_subscribers").one().count
    }
    async crash() {
      await this.ctx.storage.sync()
      this.ctx.abort()
    }
  }

export const PromiseActors = counted(
  Promises.createDurableObjectsHost({
    actors: [Room],
    configure: () => ({
      backend: backendOf("promise"),
      authorizeMessage: () => true,
      authorizeQuery: () => true,
      authorizeDestroy: () => true,
      authorizeSubscription: subscription,
      maxAttempts: 1_000,
      retryDelayMilliseconds: () => 1_000,
      effects: { slow },
    }),
  }),
)

export const EffectActors = counted(
  SolidObjects.host(() =>
    Layer.merge(
      RoomLive,
      Slow.toLayer((args, context) => Effect.promise(() => slow(args, context))),
    ).pipe(
      Layer.provideMerge(
        SolidObjects.layerObject({
          backend: backendOf("effect"),
          authorize: { ...SolidObjects.allowAll, subscription },
          retry: Schedule.spaced(1_000),
        }),
      ),
    ),
  ),
)

/** Publishing to a session fails while the actor's id is in here. */
const unreachable = new Set<string>()
const flaky = (Host) =>
  class extends Host {
    publish(actor, frames) {
      if (unreachable.has(actor.actorId)) throw (hear(actor.actorId, "unreachable"), new Error("Unreachable"))
      return super.publish(actor, frames)
    }
  }

export const PromiseSessions = counted(
  flaky(
    Promises.createDurableObjectsSessionHost({
      ...sessionLimits,
      backend: () => backendOf("promise"),
      resolveAuthorizationContext: async (request) => contextOf(request),
    }),
  ),
  "promise sessions",
)

export const EffectSessions = counted(
  flaky(
    SolidObjects.sessionHost({
      ...sessionLimits,
      backend: () => backendOf("effect"),
      resolveAuthorizationContext: (request) => Effect.fromNullishOr(contextOf(request)),
    }),
  ),
  "effect sessions",
)

const runtimeOf = (api) => Promises.createRuntime({ backend: backendOf(api) })
const run = (effect) => Effect.runPromise(Effect.provide(effect, SolidObjects.layer({ backend: backendOf("effect") })))
const onRoom = (api, id, use) =>
  api === "promise" ? use(runtimeOf(api).ref(Room, id)) : run(Effect.flatMap(TypedRoom.ref(id), use))
const objectOf = (api, id) => env[api].getByName(JSON.stringify(["Room", id]))

const answer = answering({
  seen: () => seen,
  boot: () => (boot = crypto.randomUUID()),
  revoke: (sessionId) => seen.revoked.push(sessionId),
  setReachable: (id, isReachable) => void unreachable[isReachable ? "delete" : "add"](id),
  call: (api, id, operation, args = {}) => onRoom(api, id, (room) => room[operation](args)),
  send: (api, id, operation, args) => onRoom(api, id, (room) => room.send[operation](args)),
  status: async (api, id, requestId) => (await runtimeOf(api).ref(Room, id).findBy({ requestId }))?.status(),
  subscribers: (api, id) => objectOf(api, id).subscribers(),
  crash: (api, id) =>
    objectOf(api, id)
      .crash()
      .catch(() => {}),
})

export default {
  fetch(request: Request) {
    if (request.method === "POST") return answer(request)
    const { api, user, life = 3_600_000 } = Object.fromEntries(new URL(request.url).searchParams)
    const options = { request, sessionId: user, expiresAt: new Date(Date.now() + Number(life)) }
    return api === "promise" ? runtimeOf(api).openWebSocket(options) : run(SolidObjects.openWebSocket(options))
  },
}
