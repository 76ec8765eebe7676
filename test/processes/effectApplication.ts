// The part of promiseApplication.ts that an owner needs, on the Effect API and under the same stored names.
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as ManagedRuntime from "effect/ManagedRuntime"
import * as Schema from "effect/Schema"
import { Actor, SolidObjects } from "solid-objects/effect"
import { sqlLayer } from "../support/databases.ts"
import type { Plan } from "./promiseApplication.ts"

const Slow = Actor.effect("slow", { payload: { label: Schema.String }, success: Schema.Int })

const spec = {
  state: { count: Schema.Int, heard: Schema.Array(Schema.Json) },
  initial: { count: 0, heard: [] },
  operations: {
    add: { success: Schema.Struct({ count: Schema.Int, pid: Schema.Int }) },
    slow: {},
    launch: {
      payload: { label: Schema.String, onRecovery: Schema.optionalKey(Schema.String) },
      success: Schema.String,
    },
    remind: { payload: { after: Schema.Int } },
    hear: { payload: Schema.Json },
  },
}
const types = { Plain: Actor.make("Plain", spec), Hooked: Actor.make("Hooked", spec) }

export async function open(plan: Plan, note) {
  const noted = (name, details = {}) => Effect.sync(() => note(name, details))
  const work = (name, details) => Effect.andThen(noted(name, details), plan.stuck ? Effect.never : Effect.void)
  const change = (self, fields) => void (self.state = { ...self.state, ...fields })
  const handlers = {
    add: (_, self) => (change(self, { count: self.state.count + 1 }), { count: self.state.count, pid: process.pid }),
    slow: (_, self) => (handlers.add(_, self), work("turn", { attempt: self.message.attempt })),
    launch: ({ label, ...callbacks }, self) => self.emit(Slow, { label }, { onSuccess: "hear", ...callbacks }).id,
    remind: ({ after }, self) => void self.schedule({ after }).hear({ reminded: true }),
    hear: (payload, self) => change(self, { heard: [...self.state.heard, payload] }),
  }
  const options = Object.entries(plan.options ?? {}).map(([name, value]) => [name.replace(/Milliseconds$/, ""), value])
  const runtime = ManagedRuntime.make(
    Layer.mergeAll(
      types.Plain.toLayer(handlers),
      types.Hooked.toLayerScoped(() =>
        Effect.acquireRelease(Effect.as(noted("activated"), handlers), () => noted("deactivated")),
      ),
      Slow.toLayer(({ label }, { id, attempt }) => Effect.as(work("effect", { label, id, attempt }), process.pid)),
    ).pipe(
      Layer.provideMerge(
        SolidObjects.layer({
          authorize: SolidObjects.allowAll,
          instrumentation: ({ name, attributes }) => note(name, attributes),
          ...Object.fromEntries(options),
        }),
      ),
      Layer.provide([sqlLayer(plan as any), Logger.layer([])]),
    ) as Layer.Layer<any>,
  )
  await runtime.runPromise(Effect.void)
  const use = (type, id, body) => runtime.runPromise(Effect.flatMap(types[type].ref(id), body))
  return {
    call: (type, id, operation, args?) => use(type, id, (ref) => ref[operation](args, { timeout: "15 seconds" })),
    send: (type, id, operation, args?) => use(type, id, (ref) => Effect.asVoid(ref.send[operation](args))),
    close: () => runtime.dispose(),
  }
}
