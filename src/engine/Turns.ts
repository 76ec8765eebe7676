import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Activation } from "../actor/activation.ts"
import type { Definition } from "../actor/definition.ts"
import { Registry } from "../actor/Registry.ts"
import type { TurnEnvironment } from "../actor/turn.ts"
import { errorName } from "../domain/failure.ts"
import { commitActionsOf, type Outcome } from "../domain/outcome.ts"
import { type InstanceRow, isLeasedTo, type MessageRow } from "../domain/records.ts"
import { Spans } from "../domain/trace.ts"
import { Database } from "../services/Database.ts"
import { DatabaseClock } from "../services/DatabaseClock.ts"
import { Instrumentation } from "../services/Instrumentation.ts"
import { Settings } from "../services/Settings.ts"
import { WakeUp } from "../services/WakeUp.ts"
import { errorOf } from "../store/failures.ts"
import { readReminders } from "../store/reminders.ts"
import { unknownCommitAction } from "./commitActions.ts"
import { BATCH } from "./job.ts"
import { Presence } from "./Presence.ts"
import { aboutActor, aboutMessage } from "./report.ts"
import type { Claim, Resident, Slot } from "./slot.ts"
import { SlotQueue, Slots } from "./Slots.ts"
import { abandonAfter, TIME_SLICE } from "../services/waiting.ts"

const make = Effect.gen(function* () {
  const slots = yield* Slots
  const settings = yield* Settings
  const registry = yield* Registry
  const events = yield* Instrumentation
  const database = yield* Database
  const clock = yield* DatabaseClock
  const presence = yield* Presence
  const wakeUp = yield* WakeUp
  const fork = Effect.runForkWith(yield* Effect.context())
  const starting = new SlotQueue()

  const environment: TurnEnvironment = {
    settings,
    spans: new Spans(yield* Effect.tracer, yield* Clock.Clock),
    now: clock.nowUnsafe,
    newId: clock.newId,
    readReminders: (instanceId, operation, name) =>
      database.session((session) => readReminders(session, instanceId, operation, name)),
  }

  function hydrate(row: InstanceRow, definition: Definition): Resident {
    events.emit?.("activation.started", aboutActor(row))
    const activation = new Activation(definition, row, environment)
    if (!definition.hasHooks) events.emit?.("activation.completed", aboutActor(row))
    return { activation, instanceId: row.id, generation: row.generation, deferred: undefined }
  }

  /** The outcome if the turn needs no claim of its own. Otherwise the rest of it is kept for when it has one. */
  function runAtOnce(resident: Resident, message: MessageRow): Outcome | undefined {
    const begun = resident.activation.begin(message, 1)
    if (!Effect.isEffect(begun) && commitActionsOf(begun).length === 0) return begun
    resident.deferred = Effect.isEffect(begun) ? begun : Effect.succeed(begun)
    return undefined
  }

  // Turns that cannot suspend follow the claimed one without waiting for its commit.
  function runOn(slot: Slot, resident: Resident, first: Outcome): Array<Outcome> {
    const outcomes = [first]
    if (slot.careful || slot.row!.pausedAt !== null || commitActionsOf(first).length > 0 || slots.mode.closing)
      return outcomes
    const startedAt = clock.nowUnsafe()
    const budget = settings.maxMessagesPerActivationPass - (slot.pass?.turns ?? 0)
    const through = slots.mode.workers > 0 || slot.visits ? Infinity : slot.awaitedThrough
    let bytes = 0
    for (let last = first; last._tag !== "Failed" && outcomes.length < budget && !resident.activation.spoiled;) {
      const now = clock.nowUnsafe()
      const next = slot.mailbox[outcomes.length]
      if (!next || next.sequence > through || (next.availableAt ?? 0) > now) break
      if (bytes > BATCH.bytes || now - startedAt > TIME_SLICE || isOverTime(slot, now)) break
      const outcome = runAtOnce(resident, next)
      if (!outcome) break
      outcomes.push((last = outcome))
      if (outcome._tag === "Completed") bytes += outcome.result.length + outcome.intents.length * 1_024
    }
    return outcomes
  }

  const isOverTime = (slot: Slot, now: number): boolean =>
    slot.pass !== undefined && now - slot.pass.startedAt >= settings.maxActivationDurationMilliseconds

  const activate = Effect.fnUntraced(function* (slot: Slot, row: InstanceRow, definition: Definition) {
    const resident = hydrate(row, definition)
    if (definition.hasHooks) {
      yield* resident.activation.activate()
      if (slots.mode.pinned++ === 0 && slots.mode.deaf) wakeUp.notifyHere("actors")
      events.emit?.("activation.completed", aboutActor(row))
    }
    return (slot.resident = resident)
  })

  /** Runs the claimed turn. Marking the slot dirty then takes the outcome to a flush, where the planner closes the claim. */
  const runClaim = Effect.fnUntraced(
    function* (slot: Slot, claim: Claim) {
      const definition = registry.actors.get(slot.actorType)
      // A Layer that has closed, the actor's or a commit action's, is nobody's failure: the message just waits.
      if (!definition) return void (claim.setupFailure = "unregistered")
      const resident = slot.resident ?? (yield* activate(slot, slot.row!, definition))
      const message = slot.mailbox[0]!
      events.emit?.("message.started", aboutMessage(message, claim.attempt))
      const begun = resident.deferred ?? resident.activation.begin(message, claim.attempt)
      resident.deferred = undefined
      const outcome = Effect.isEffect(begun) ? yield* begun : begun
      if (slot.claim !== claim) return
      for (const { name } of commitActionsOf(outcome)) {
        const action = registry.commitActions.get(name)
        if (action) (claim.actions ??= new Map()).set(name, action)
        else if (registry.commitActions.removed.has(name)) {
          resident.activation.spoiled = true
          return void (claim.setupFailure = "unregistered")
        } else if (definition.waitsForCommitActions) return yield* unknownCommitAction(name)
      }
      claim.outcomes = runOn(slot, resident, outcome)
    },
    (effect, slot, claim) =>
      Effect.matchCause(effect, {
        onSuccess: () => slots.markDirty(slot),
        onFailure(cause) {
          if (slot.claim !== claim) return
          claim.setupFailure = { error: Cause.squash(cause) }
          if (slot.resident) slot.resident.activation.spoiled = true
          const attributes = { ...aboutActor(slot.row!), errorName: errorName(claim.setupFailure.error) }
          events.emit?.("activation.failed", attributes)
          events.emit?.("worker.setup_failed", attributes)
          if (!slot.hasWaiters) events.log("Error", "worker.setup_failed", attributes)
          slots.markDirty(slot)
        },
      }),
  )

  /** Ends the slot's activation. With hooks that takes time, and the lease is kept until it is done. */
  function retire(slot: Slot): void {
    const activation = slot.resident?.activation
    slot.resident = undefined
    activation?.abandon()
    if (!activation?.definition.hasHooks) return
    slots.mode.pinned--
    slot.leaving = "hook"
    const about = aboutActor(slot.row!)
    // The hook is user code, so it starts on a stack of its own, and cannot hold the actor for ever.
    fork(
      Effect.andThen(Effect.yieldNow, abandonAfter(activation.deactivate(), settings.shutdownTimeoutMilliseconds)).pipe(
        Effect.catchCause((cause) =>
          Effect.sync(() => {
            const attributes = { ...about, errorName: errorName(errorOf(cause)) }
            events.alert("Error", "activation.deactivation_failed", attributes)
          }),
        ),
        Effect.map(() => {
          slot.leaving = "release"
          slots.markDirty(slot)
        }),
      ),
    )
  }

  /** Stops the claimed turn and drops what it did. Its message is run again by whoever next finds it. */
  function abandon(slot: Slot): void {
    const { claim } = slot
    slot.claim = undefined
    slots.running.delete(slot)
    retire(slot)
    claim?.fiber?.interruptUnsafe()
  }

  /** Drops a claim or an activation that the slot's row no longer backs. */
  function enforceFence(slot: Slot, now: number): void {
    const { claim, resident } = slot
    const row = slot.row!
    const held = claim ?? resident
    if (!held) return
    const sameLease = held.instanceId === row.id && held.generation === row.generation
    if (sameLease && isLeasedTo(row, presence.id, now)) {
      if (!claim || (row.claimed && row.doneSequence + 1 === claim.sequence && row.attempts === claim.attempt)) return
      // The lease stands but the claim is closed: a write whose answer was lost did land.
    } else if (claim) {
      events.emit?.("activation.lost", {
        ...aboutActor(slot, claim.instanceId),
        messageId: claim.messageId,
        sequence: String(claim.sequence),
        attempt: claim.attempt,
      })
    }
    abandon(slot)
  }

  const startTurns = Effect.gen(function* () {
    yield* starting.nonEmpty.await
    const startedAt = clock.nowUnsafe()
    for (let slot = starting.take(); slot; slot = starting.take()) {
      const { claim } = slot
      if (claim && !claim.fiber) claim.fiber = fork(runClaim(slot, claim))
      if (clock.nowUnsafe() - startedAt > TIME_SLICE) return yield* Effect.yieldNow
    }
  })
  yield* Effect.forkScoped(Effect.forever(startTurns, { disableYield: true }), { startImmediately: true })

  return { environment, starting, hydrate, runAtOnce, isOverTime, retire, abandon, enforceFence }
})

/** Runs actor code: each claim on a fiber of its own, and activation hooks around them. */
export class Turns extends Context.Service<Turns, Effect.Success<typeof make>>()("solid-objects/Turns") {
  static readonly layer = Layer.effect(Turns, make)
}
