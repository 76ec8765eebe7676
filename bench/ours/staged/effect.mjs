// The application of promise.mjs, through the Effect API.
import { Effect, Layer, ManagedRuntime, Schema } from "effect"
import { Actor, SolidObjects } from "solid-objects/effect"
import { sqlLayer } from "../../../scripts/servers/scratch.ts"

const payload = { n: Schema.Int }
const Work = Actor.effect("work", { payload })
const spec = {
  state: { count: Schema.Int },
  initial: { count: 0 },
  operations: {
    add: { payload, success: Schema.Int },
    stall: {},
    launch: { payload },
    remind: { payload: { ...payload, at: Schema.Int } },
    forward: { payload },
  },
}
const types = { Plain: Actor.make("Plain", spec), Hooked: Actor.make("Hooked", spec) }

export async function open({ db, url, roles, onRun }) {
  const awaitRun = (name, given) => Effect.promise(async () => onRun(name, given))
  const handlers = {
    add(given, self) {
      onRun("add", given)
      self.state = { count: self.state.count + 1 }
      return self.state.count
    },
    stall: () => awaitRun("stall", {}),
    launch: (given, self) => void self.emit(Work, given),
    remind: ({ n, at }, self) => void self.schedule({ at: new Date(at), key: n }).add({ n }),
    forward: (given, self) => self.sendTo(types.Plain, `${self.actorId} target`).add(given),
  }
  const runtime = ManagedRuntime.make(
    Layer.mergeAll(
      types.Plain.toLayer(handlers),
      types.Hooked.toLayerScoped(() => Effect.succeed(handlers)),
      Work.toLayer((given) => awaitRun("effect", given)),
    ).pipe(
      Layer.provideMerge(SolidObjects.layer({ authorize: SolidObjects.allowAll, roles })),
      Layer.provide(sqlLayer({ family: db, url })),
    ),
  )
  await runtime.runPromise(Effect.void) // builds the layers
  const use = (type, id, body) => runtime.runPromise(Effect.flatMap(types[type].ref(id), body))
  return {
    call: (type, id, operation, given) => use(type, id, (actor) => actor[operation](given)),
    send: (type, id, operation, given) => use(type, id, (actor) => Effect.asVoid(actor.send[operation](given))),
    close: () => runtime.dispose(),
  }
}
