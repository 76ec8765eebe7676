import * as Effect from "effect/Effect"
import { isId } from "../../domain/ids.ts"
import * as Work from "../../store/admin/browseWork.ts"
import { type OutboxKind, readDeadLetters } from "../../store/admin/deadWork.ts"
import { readMessageInPlace } from "../../store/messages.ts"
import { makeAccess } from "../access.ts"
import { makeActorControl } from "../actors.ts"
import { byId, byPosition, type Listing, offsetOf, PAGE_SIZE } from "./listing.ts"

export type { MessageLine, OutboxLine } from "../../store/admin/browseWork.ts"
export type { OutboxKind } from "../../store/admin/deadWork.ts"

export const idIn = (cursor: string | undefined): string | undefined => (isId(cursor) ? cursor : undefined)

const queued = new Set<string | undefined>(["pending", "processing", "dead"])

export const makeWorkViews = Effect.gen(function* () {
  const { read } = yield* makeAccess
  const control = yield* makeActorControl

  return {
    messages: (filter: Work.WorkFilter, cursor: string | undefined) =>
      read((session) => Effect.map(Work.scanMessages(session, filter, idIn(cursor), PAGE_SIZE), byId)),

    /** With its actor while it is unfinished, since that is what it waits for. */
    message: Effect.fnUntraced(function* (id: string) {
      const found = yield* read(
        Effect.fnUntraced(function* (session) {
          const row = isId(id) ? yield* readMessageInPlace(session, id) : undefined
          if (!row) return undefined
          const own = [row.instanceId, row.sequence, row.sequence] as const
          const [letter] = row.status === "dead" ? yield* readDeadLetters(session, [id]) : []
          return {
            ...row,
            retriedMessageId: letter?.retriedMessageId ?? null,
            effects: yield* Work.readOwnOutbox(session, "effect", own, PAGE_SIZE),
            broadcasts: yield* Work.readOwnOutbox(session, "broadcast", own, PAGE_SIZE),
          }
        }),
      )
      if (!found) return undefined
      return { ...found, actor: found.status === "ready" ? yield* control.inspect(found, { limit: 1 }) : undefined }
    }),

    outbox: (kind: OutboxKind, filter: Work.WorkFilter, cursor: string | undefined) =>
      read(
        Effect.fnUntraced(function* (session) {
          const offset = offsetOf(cursor)
          const page: Listing<Work.OutboxLine> = queued.has(filter.status)
            ? byPosition(yield* Work.scanOutboxQueue(session, kind, filter, offset, PAGE_SIZE), offset)
            : byId(yield* Work.scanOutbox(session, kind, filter, idIn(cursor), PAGE_SIZE))
          return page
        }),
      ),

    outboxRow: (kind: OutboxKind, id: string) =>
      isId(id) ? read((session) => Work.readOutboxRow(session, kind, id)) : Effect.undefined,
  }
})
