import * as Effect from "effect/Effect"
import type { Address } from "../../domain/address.ts"
import * as Actors from "../../store/admin/browseActors.ts"
import { type MessageLine, readMessageLines, readOwnOutbox } from "../../store/admin/browseWork.ts"
import { filterInstances } from "../../store/admin/instances.ts"
import { makeAccess } from "../access.ts"
import { makeActorControl } from "../actors.ts"
import { keyOf } from "../paging.ts"
import { byAddress, byPosition, offsetOf, PAGE_SIZE } from "./listing.ts"

export type { ActorLine, ReminderLine } from "../../store/admin/browseActors.ts"

/** How much of each list an actor's own page shows. */
export const OWN_ROWS = 20

export type MailboxLine = Actors.ActorLine & { readonly head: MessageLine | undefined }

export const makeActorViews = Effect.gen(function* () {
  const { read } = yield* makeAccess
  const control = yield* makeActorControl

  return {
    actorTypes: read(Actors.listActorTypes),

    actors: (filter: Actors.ActorFilter, cursor: string | undefined) =>
      read((session) => Effect.map(Actors.scanActors(session, filter, keyOf(cursor), PAGE_SIZE), byAddress)),

    /** `before` is a sequence number, to go back in its history from. */
    actor: Effect.fnUntraced(function* (address: Address, before = Infinity) {
      const actor = yield* control.inspect(address, { limit: OWN_ROWS })
      const owned = yield* read(
        Effect.fnUntraced(function* (session) {
          const [row] = yield* filterInstances(session, [address])
          const last = Math.min(row?.doneSequence ?? 0, before - 1)
          const all = [actor.id, 0, row?.lastSequence ?? 0] as const
          return {
            history: yield* readMessageLines(session, [[actor.id, last - OWN_ROWS + 1, last]]),
            reminders: yield* Actors.readOwnReminders(session, actor.id, OWN_ROWS),
            effects: yield* readOwnOutbox(session, "effect", all, OWN_ROWS),
            broadcasts: yield* readOwnOutbox(session, "broadcast", all, OWN_ROWS),
          }
        }),
      )
      return { ...actor, ...owned }
    }),

    mailboxes: (filter: Parameters<typeof Actors.scanMailboxes>[1], cursor: string | undefined) =>
      read(
        Effect.fnUntraced(function* (session, now) {
          const offset = offsetOf(cursor)
          const page = byPosition(yield* Actors.scanMailboxes(session, filter, now, offset, PAGE_SIZE), offset)
          const heads = yield* readMessageLines(
            session,
            page.items.map(({ id, doneSequence }) => [id, doneSequence + 1, doneSequence + 1]),
          )
          const items = page.items.map((actor): MailboxLine => ({
            ...actor,
            head: heads.find(({ actorType, actorId }) => actorType === actor.actorType && actorId === actor.actorId),
          }))
          return { ...page, items }
        }),
      ),

    reminders: (filter: Parameters<typeof Actors.scanReminders>[1], cursor: string | undefined) =>
      Effect.map(
        read((session) => Actors.scanReminders(session, filter, offsetOf(cursor), PAGE_SIZE)),
        (found) => byPosition(found, offsetOf(cursor)),
      ),

    heldByProcess: Effect.map(
      read(Actors.countHeld),
      (rows) => new Map(rows.map(({ owner, held }) => [owner, Number(held)])),
    ),
  }
})
