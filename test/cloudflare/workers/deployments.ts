// What stands in for the platform and the drivers of test/behaviour in workerd.
//
// Objects run one version of the code, so a runtime of a scenario is a deployment: starting or closing one resets
// every object without warning, and the latest that is open supplies the code and the options. `roles: false` is a
// count of 0 for each role. A statement of `world.sql` runs in every object that the scenario has touched.
import { env } from "cloudflare:workers"
import { Effect, Layer } from "effect"
import { HttpRouter } from "effect/http"
import * as Promises from "solid-objects/cloudflare"
import { SolidObjects } from "solid-objects/effect/cloudflare"
import { Transmit } from "solid-objects/effect/transmit"
import { createTransmitHandler } from "solid-objects/transmit"
import { mapValues, memoized } from "../../behaviour/drivers/driver.ts"
import * as EffectDriver from "../../behaviour/drivers/effect.ts"
import * as PromiseDriver from "../../behaviour/drivers/promise.ts"

const NO_ROLES = { workerCount: 0, effectWorkerCount: 0, reminderSchedulerCount: 0, authorizeSubscription: () => true }
const NOTHING = { code: {}, options: NO_ROLES, log: () => {} }

const deployments: Array<any> = []
const current = () => deployments.at(-1) ?? NOTHING
const actors: Array<any> = []
const touched = new Map<string, () => any>()
let scenario = 0

/** What becomes of the next RPCs. Each is given the function that would make its call. */
export const faults: Array<(serve: () => Promise<unknown>) => unknown> = []

/** Gives each scenario objects of its own. */
const backendsOfScenario = () =>
  memoized((binding) =>
    Promises.durableObjects({
      namespace: {
        idFromName: (name) => binding.idFromName(`${scenario} ${name}`),
        get(id) {
          touched.set(String(id), () => binding.get(id))
          return {
            serve: async (call) => (faults.shift() ?? ((serve) => serve()))(async () => binding.get(id).serve(call)),
          }
        },
      } as any,
    }),
  )

let backendOn = backendsOfScenario()

const inspectable = (Host) =>
  class extends Host {
    sql(statement, parameters) {
      try {
        return this.ctx.storage.sql.exec(statement, ...parameters).toArray()
      } catch (error) {
        if (String(error).includes("no such table")) return []
        throw error
      }
    }
    wake() {
      return this.alarm()
    }
    alarmTime() {
      return this.ctx.storage.getAlarm()
    }
    /** As if the time of the alarm had come. */
    ringNow() {
      return this.ctx.storage.setAlarm(Date.now())
    }
    wipe() {
      return this.ctx.storage.deleteAll()
    }
    async crash() {
      await this.ctx.storage.sync()
      this.ctx.abort()
    }
  }

export const PromiseActors = inspectable(
  Promises.createDurableObjectsHost({
    actors,
    configure() {
      const { code, options, log } = current()
      const effects = Object.entries(code.effects ?? {}).map(([name, handler]) => [
        name,
        { handler, ...code.effectOptions?.[name] },
      ])
      const backend = backendOn(env.PROMISE)
      return { ...options, backend, effects: Object.fromEntries(effects), logger: PromiseDriver.loggerOf(log) }
    },
  }),
)

export const EffectActors = inspectable(
  SolidObjects.host(() => {
    const { code, options, log } = current()
    return EffectDriver.codeLayer("sqlite", { ...code, commitActions: {} }).pipe(
      Layer.provideMerge(
        SolidObjects.layerObject({ ...EffectDriver.respell(options), backend: backendOn(env.EFFECT) }),
      ),
      Layer.provide(EffectDriver.loggingTo(log)),
    )
  }),
)

export const inEachObject = (use) => Promise.all([...touched.values()].map((stubOf) => use(stubOf())))
const crashAll = () => inEachObject((object) => object.crash().catch(() => {}))

let deploying = Promise.resolve()
function redeploy(change: () => unknown) {
  return (deploying = deploying.then(async () => {
    change()
    actors.splice(0, Infinity, ...(current().code.actors ?? []).map(PromiseDriver.classOf))
    await crashAll()
    // An object without roles has set no alarm.
    await inEachObject((object) => object.wake().catch(() => {}))
  }))
}

async function deploy({ code, log, roles, ...options }: any, binding, members) {
  delete options.wakeUp
  const deployment = { code, log, options: roles ? options : { ...options, ...NO_ROLES } }
  const close = async () =>
    deployments.includes(deployment) && redeploy(() => deployments.splice(deployments.indexOf(deployment), 1))
  await redeploy(() => deployments.push(deployment))
  // Code that cannot be registered shows in the first object that wakes.
  await binding
    .get(binding.newUniqueId())
    .wake()
    .catch((error) => close().then(() => Promise.reject(error)))
  // The harness waits for this, and objects have no such moment.
  if (roles) options.instrumentation({ name: "solid_objects.runtime.started", attributes: {} })
  return {
    ...members,
    register: ({ actors = [], effects }) =>
      redeploy(() => {
        deployment.code = { ...code, actors: [...code.actors, ...actors], effects: { ...code.effects, ...effects } }
      }),
    close,
  }
}

export function startPromiseDriver(_, options) {
  const runtime = Promises.createRuntime({ backend: backendOn(env.PROMISE) })
  return deploy(options, env.PROMISE, {
    worker: runtime,
    transmitHandler: () => createTransmitHandler({ runtime, authorize: () => true }),
    openWebSocket: (socket) => runtime.openWebSocket(socket),
    ref: (spec, id) => PromiseDriver.referenceOf(spec, () => runtime.ref(PromiseDriver.classOf(spec), id)),
    administer: ({ type }, actorId, authorizationContext) =>
      runtime.actorAdministration({ actorType: type, actorId, authorizationContext }),
  })
}

export async function startEffectDriver(_, options) {
  const layer = SolidObjects.layer({ backend: backendOn(env.EFFECT) })
  const context = await Effect.runPromise(Effect.scoped(Layer.build(layer)))
  const run = EffectDriver.runnerOf(context)
  return deploy(options, env.EFFECT, {
    worker: Promises.createRuntime({ backend: backendOn(env.EFFECT) }),
    transmitHandler() {
      const route = Transmit.layerRoute({ authorize: () => Effect.succeed(true) })
      return HttpRouter.toWebHandler(Layer.provide(route, layer), { disableLogger: true }).handler
    },
    ref: (spec, id) => EffectDriver.referenceOf(spec, id, run),
    openWebSocket: (socket) => run(SolidObjects.openWebSocket(socket)),
    administer: ({ type }, actorId, authorizationContext) =>
      mapValues(
        Effect.runSyncWith(context)(
          SolidObjects.actorAdministration({ actorType: type, actorId, authorizationContext }),
        ),
        (method) => (argument) => run(method(argument)),
      ),
  })
}

export const database = {
  connection: (use) =>
    use({
      run: () => {},
      all: async (statement, parameters) => (await inEachObject((object) => object.sql(statement, parameters))).flat(),
    }),
  /** The harness empties the tables in one, after each scenario. */
  async transaction() {
    await inEachObject((object) => object.wipe())
    await crashAll()
    touched.clear()
    faults.length = 0
    scenario++
    backendOn = backendsOfScenario()
  },
}
