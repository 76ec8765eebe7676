import type { DeadKind } from "../admin/audit.ts"
import type { DeadLetters, DeadRows } from "../admin/deadLetters.ts"

/** The part of administration that holds dead work of one kind. */
export const deadWork = (deadLetters: DeadLetters, kind: DeadKind): DeadLetters | DeadRows =>
  kind === "message" ? deadLetters : deadLetters[`${kind}s`]

/** A list that continues from its last id, in the shape of a page. */
export const asPage =
  (limit: number) =>
  <A extends { readonly id: string }>(items: ReadonlyArray<A>) => ({
    items,
    nextCursor: items.length === limit ? items.at(-1)!.id : undefined,
  })
