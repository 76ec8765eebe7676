import type { Address } from "../domain/address.ts"
import type { Draft, RecordedTurn } from "../domain/draft.ts"
import type { EventAttributes } from "../domain/events.ts"
import { errorName } from "../domain/failure.ts"
import { byteLength, exceeds } from "../domain/json.ts"
import { commitActionsOf } from "../domain/outcome.ts"
import type { MessageRow } from "../domain/records.ts"
import type { InstrumentationService } from "../services/Instrumentation.ts"
import type { Job, Plan } from "./job.ts"

type Emit = NonNullable<InstrumentationService["emit"]>

export const aboutActor = (actor: Address & { readonly id?: string }, instanceId = actor.id): EventAttributes => ({
  actorType: actor.actorType,
  actorId: actor.actorId,
  instanceId: instanceId ?? null,
})

export const aboutRefusal = (
  { actorType, actorId }: Address,
  { operation }: { readonly operation: string },
): EventAttributes => ({ actorType, actorId, operation })

export const aboutMessage = (message: MessageRow, attempt = message.attempts): EventAttributes => ({
  ...aboutActor(message, message.instanceId),
  messageId: message.id,
  requestId: message.id,
  operation: message.operation,
  deliveryMode: message.deliveryMode,
  sequence: String(message.sequence),
  attempt,
})

export const aboutFailure = (message: MessageRow, error: unknown): EventAttributes => ({
  errorName: errorName(error),
  outcome: message.status === "dead" ? "dead" : "retrying",
})

function reportTurn(emit: Emit, draft: Draft, { message, outcome, revision }: RecordedTurn): void {
  const attributes = {
    ...aboutMessage(message),
    revision: String(revision),
    durationMilliseconds: outcome.durationMilliseconds,
    waitMilliseconds: Math.max(0, outcome.startedAt - Math.max(message.enqueuedAt, message.availableAt ?? 0)),
  }
  if (outcome._tag === "Completed") return emit("message.completed", attributes)
  if (outcome._tag === "Rejected") return emit("message.rejected", { ...attributes, code: outcome.code })
  const dead = message.status === "dead"
  const failure = { ...attributes, ...aboutFailure(message, outcome.error) }
  emit("message.failed", failure)
  if (dead) emit("dead_letter.created", { ...failure, deadLetterId: message.id })
  else emit("message.retry", { ...failure, delayMilliseconds: Math.max(0, (draft.row.availableAt ?? 0) - draft.now) })
}

function reportStaged(emit: Emit, job: Job, { draft, reminded }: Plan): void {
  const actor = aboutActor(draft.row)
  for (const reminder of reminded) {
    const attributes = { ...actor, name: reminder.name, operation: reminder.operation, occurrence: reminder.occurrence }
    if (reminder.status === "paused") emit("reminder.paused", { ...attributes, errorName: reminder.errorName })
    else emit("reminder.enqueued", { ...attributes, lagMilliseconds: Math.max(0, draft.now - reminder.runAt) })
  }
  for (const { id, name, messageId } of draft.staged?.effects ?? [])
    emit("effect.enqueued", { ...actor, effectId: id, name, messageId })
  const stored = new Map(job.replaced?.map((reminder) => [reminder.name, reminder]))
  for (const [reminder, inDraft] of draft.staged?.armed ?? []) {
    const previous = inDraft === undefined ? stored.get(reminder.name) : inDraft
    if (!previous || previous.status === "completed" || previous.runAt === reminder.runAt) continue
    emit("reminder.replaced", {
      ...actor,
      name: reminder.name,
      operation: reminder.operation,
      previousRunAt: new Date(previous.runAt).toISOString(),
      nextRunAt: new Date(reminder.runAt).toISOString(),
    })
  }
}

/** Emits the events of a draft. It is called only once the draft is committed. */
function reportCommit(emit: Emit, job: Job, plan: Plan, warnStateBytes: number): void {
  const { draft } = plan
  const { row, base } = draft
  if (plan.recovered) emit("recovery.reclaimed", { ...aboutActor(row), attempt: base.attempts })
  for (const message of draft.inserted) emit("message.enqueued", aboutMessage(message, 0))
  for (const [index, turn] of draft.turns.entries()) {
    // A turn without a claim of its own was not announced when it began, because it might have been dropped.
    if (index > 0 || !plan.closes?.outcomes) emit("message.started", aboutMessage(turn.message))
    reportTurn(emit, draft, turn)
    if (index === 0 && base.interruptions > 0) {
      emit(turn.outcome._tag === "Failed" ? "recovery.failed" : "recovery.completed", aboutMessage(turn.message))
    }
  }
  reportStaged(emit, job, plan)
  if (
    row.state !== null &&
    draft.turns.some(({ outcome }) => outcome._tag === "Completed") &&
    exceeds(row.state, warnStateBytes)
  ) {
    emit("state.large", { ...aboutActor(row), byteCount: byteLength(row.state), thresholdBytes: warnStateBytes })
  }
  if (plan.yields) {
    const remaining = draft.mailbox.findIndex(({ availableAt }) => (availableAt ?? 0) > draft.now)
    emit("activation.yielded", {
      ...aboutActor(row),
      turnsProcessed: (job.slot.pass?.turns ?? 0) + draft.turns.length,
      remainingDueCount: remaining === -1 ? row.lastSequence - row.doneSequence : remaining,
    })
  }
}

/** Logs what went wrong in a stored draft, and emits its events if anyone listens. */
export function reportStored(events: InstrumentationService, job: Job, plan: Plan, warnStateBytes: number): void {
  const { draft } = plan
  const { row, base } = draft
  for (const { message, outcome } of draft.turns) {
    if (outcome._tag !== "Failed") continue
    const { actorType, actorId, operation, id: messageId, attempts: attempt } = message
    const attributes = { actorType, actorId, operation, messageId, attempt, ...aboutFailure(message, outcome.error) }
    events.logFailure("message.failed", `${actorType}.${operation}`, attributes)
  }
  if (plan.recovered && row.pausedAt !== null && base.pausedAt === null) {
    const attributes = {
      ...aboutActor(row),
      messageId: draft.mailbox[0]?.id ?? null,
      attempt: row.attempts,
      reason: "interrupted",
    }
    events.alert("Error", "actor.paused", attributes)
  }
  for (const { id, operation } of plan.conflicts) {
    const attributes = { ...aboutActor(row), messageId: id, operation, errorName: "IdempotencyConflict" }
    events.alert("Error", "delivery.dropped", attributes)
  }
  const { emit } = events
  if (!emit) return
  for (const { name } of commitActionsOf(plan.closes?.outcomes?.[0])) {
    emit("commit_action.completed", { ...aboutMessage(draft.turns[0]!.message), name })
  }
  reportCommit(emit, job, plan, warnStateBytes)
}
