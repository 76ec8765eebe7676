import * as Effect from "effect/Effect"
import { makeActorControl } from "../../admin/actors.ts"
import { makeDeadLetters } from "../../admin/deadLetters.ts"
import { Redriver } from "../../admin/Redriver.ts"
import { makeReminders } from "../../admin/reminders.ts"
import type { Address } from "../../domain/address.ts"
import type { ActorAdministration } from "../administration.ts"
import type { AdministerCall } from "../calls.ts"
import { ObjectStore } from "./ObjectStore.ts"

/** Answers one call of `ActorAdministration`. The object's tables hold one actor, so each is the fleet-wide call. */
export const administer = Effect.fnUntraced(function* (
  actor: Address,
  { action, subject = "", options }: AdministerCall,
) {
  const control = yield* makeActorControl
  const letters = yield* Effect.provide(makeDeadLetters, Redriver.layer)
  const reminders = yield* makeReminders
  const [instance] = (yield* ObjectStore).rows<{ id: string }>("SELECT id FROM {instances}")
  const actions: Record<keyof ActorAdministration, () => Effect.Effect<unknown, unknown>> = {
    inspect: () => control.inspect(actor, options),
    pause: () => control.pause(actor, options),
    resume: () => control.resume(actor, options),
    deadLetters: () => letters.all(options),
    retryDeadLetter: () => letters.retry(subject, options),
    deadEffects: () => letters.effects.all(options),
    retryDeadEffect: () => letters.effects.retry(subject, options),
    reminders: () => reminders.all(options),
    resumeReminder: () => reminders.resume(`${instance?.id ?? ""}:${subject}`, options),
  }
  return yield* actions[action as keyof ActorAdministration]()
})
