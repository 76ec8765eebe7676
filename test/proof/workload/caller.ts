// What callers do: random requests, each of which notes what it was told.
import * as Cause from "effect/Cause"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import { SqlClient } from "effect/sql/SqlClient"
import { isSqlError } from "effect/sql/SqlError"
import { SolidObjects } from "../../../src/node/effect.ts"
import { Dice } from "../dice.ts"
import { actorTypes, type Chain, type Step, type Target } from "./actors.ts"
import { Journal, type Request } from "./journal.ts"
import { operate } from "./operator.ts"

/** Runtime options in which every interval is a fraction of the lease, so that a run is as short as its lease. */
export const optionsFor = (lease: number): SolidObjects.Options => ({
  authorize: SolidObjects.allowAll,
  leaseDuration: lease,
  leaseRenewalInterval: lease / 3,
  pollingInterval: lease / 2,
  idlePollingInterval: lease,
  idleDeactivationTimeout: lease,
  processHeartbeatInterval: lease,
  processAliveThreshold: lease * 3,
  deadProcessCleanupInterval: lease * 2,
  shutdownTimeout: lease,
  supervisorRestartDelay: lease / 10,
  supervisorMaximumRestartDelay: lease,
  retry: Schedule.spaced(lease / 20),
  maxAttempts: 3,
  messageRetention: lease,
  redriveBatchSize: 2,
  redriveBatchPause: lease / 20,
})

export interface Mix {
  readonly lease: number
  /** Of each type. Only the last one is ever destroyed, so nothing excuses a loss on the others. */
  readonly actors: number
  readonly keys: number
}

const targetIn = (dice: Dice, mix: Mix, index = dice.between(1, mix.actors)): Target => ({
  actorType: dice.weighted({ Plain: 3, Hooked: 1 }),
  actorId: `actor ${index}`,
})

function randomStep(dice: Dice, mix: Mix, token: string): Step {
  const sometimes = <A>(probability: number, value: A) => (dice.chance(probability) ? value : undefined)
  const fields = {
    suspend: sometimes(0.25, dice.between(0, dice.chance(0.05) ? mix.lease : 10)),
    ending: sometimes(0.2, dice.pick(["reject", "throwOnce", "mayDie"])),
    effect: sometimes(0.2, dice.pick(["succeed", "failOnce", "mayDie", "retirable"])),
    action: sometimes(0.12, dice.pick(["succeed", "succeed", "failOnce"])),
    sendTo: sometimes(0.2, targetIn(dice, mix)),
    remind: sometimes(0.1, dice.between(0, mix.lease / 2)),
  }
  return { token, ...Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) }
}

function randomRequest(dice: Dice, mix: Mix, token: string, keyed: boolean): Request {
  const mode = dice.weighted({ call: 12, send: 5, transaction: keyed ? 0 : 2, query: keyed ? 0 : 1 })
  return { target: targetIn(dice, mix), mode, step: randomStep(dice, mix, token), keyed }
}

class RolledBack extends Data.TaggedError("RolledBack") {}

const referenceTo = ({ actorType, actorId }: Target) => actorTypes[actorType].ref(actorId)

interface Told {
  readonly _tag?: string
  readonly message?: string
  readonly messageId?: string
  readonly chain?: Chain
}

export interface Manner {
  readonly timeout: number
  /** Wait for the result of a send. */
  readonly waits?: boolean
  readonly rollsBack?: boolean
}

/** Makes one request, and notes every answer to it. */
export const submit = Effect.fnUntraced(function* (request: Request, { timeout, waits, rollsBack }: Manner) {
  const note = yield* Journal
  const sql = yield* SqlClient
  const actor = yield* Effect.orDie(referenceTo(request.target))
  const { step, mode } = request
  const key = request.keyed ? { idempotencyKey: step.token } : {}
  const told = (outcome: string, { messageId, chain, message: reason }: Told) =>
    note({ kind: "answer", request, outcome, messageId, chain, reason })

  const exchange = Effect.gen(function* () {
    if (mode === "query") return told("completed", yield* actor.read({ token: step.token }, { timeout }))
    if (mode === "call") return told("completed", yield* actor.step(step, { ...key, timeout }))
    const send = actor.send.step(step, key)
    const besideWrite = Effect.andThen(sql`INSERT INTO proof_writes (token) VALUES (${step.token})`, send)
    const message = yield* mode === "send"
      ? send
      : sql.withTransaction(rollsBack ? Effect.andThen(besideWrite, new RolledBack()) : besideWrite)
    told("stored", { messageId: message.id })
    if (!waits) return
    // The message exists by now, so an error of the wait that says "nothing was stored" is not about it.
    yield* Effect.matchEffect(message.wait({ timeout }), {
      onSuccess: (reply) => Effect.sync(() => told("completed", reply)),
      onFailure: (error) => (error._tag.startsWith("Database") ? Effect.void : Effect.fail(error)),
    })
  })
  yield* Effect.catchCause(exchange, (cause) =>
    Effect.sync(() => {
      const error = Cause.squash(cause) as Told
      // When the ROLLBACK of the caller's own transaction fails, Effect raises that, and its cause, as defects.
      const rollbackFailed = mode === "transaction" && isSqlError(cause.reasons.findLast(Cause.isDieReason)?.defect)
      if (rollbackFailed || !Cause.hasDies(cause)) told(error._tag ?? "Interrupted", error)
      else note({ kind: "defect", text: Cause.pretty(cause) })
    }),
  )
})

/** Lets an action fail in any way that its type declares. */
export const tolerating = <R>(action: Effect.Effect<unknown, unknown, R>) =>
  Effect.catchDefect(Effect.ignore(action), (defect) =>
    Journal.useSync((note) => note({ kind: "defect", text: Cause.pretty(Cause.die(defect)) })),
  )

const snapshot = Effect.fnUntraced(function* (target: Target) {
  const chain = yield* (yield* referenceTo(target)).snapshot()
  ;(yield* Journal)({ kind: "snapshot", target, chain })
})

export const destroy = (target: Target) => tolerating(Effect.flatMap(referenceTo(target), (actor) => actor.destroy()))

/** Makes random requests, one after another, for as long as `goesOn` says. `name` must be unique in the run. */
export const caller = Effect.fnUntraced(function* (name: string, mix: Mix, rest: number, goesOn: () => boolean) {
  const dice = new Dice(name)
  for (let count = 0; goesOn(); count++) {
    const manner = {
      timeout: dice.chance(0.15) ? dice.between(1, 20) : mix.lease * 4,
      waits: dice.chance(0.3),
      rollsBack: dice.chance(0.25),
    }
    const fresh = (index: number) => submit(randomRequest(dice, mix, `${name}/${count}/${index}`, false), manner)
    const key = `key ${dice.between(1, mix.keys)} of ${mix.keys}`
    const actions = {
      request: () => fresh(0),
      burst: () => Effect.all([fresh(0), fresh(1), fresh(2)], { concurrency: "unbounded" }),
      // Whoever draws a key makes the very same request.
      keyed: () => submit(randomRequest(new Dice(key), mix, key, true), manner),
      snapshot: () => tolerating(snapshot(targetIn(dice, mix))),
      operate: () => tolerating(operate(dice)),
      destroy: () => destroy(targetIn(dice, mix, mix.actors)),
    }
    yield* actions[dice.weighted({ request: 24, burst: 4, keyed: 8, snapshot: 2, operate: 5, destroy: 2 })]()
    yield* Effect.sleep(dice.between(0, rest))
  }
})
