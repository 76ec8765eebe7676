import * as Effect from "effect/Effect"
import { MAX_ID_LENGTH } from "../../domain/address.ts"
import { isId } from "../../domain/ids.ts"
import { addressQuery, redirect, type Route, textIn, type Visit } from "../route.ts"

/** Goes to whatever has the id, or else to the actors whose id starts with it. */
const jump = Effect.fnUntraced(function* ({ views, query, path }: Visit) {
  const id = textIn(query, "q", MAX_ID_LENGTH)?.trim() || undefined
  if (isId(id)) {
    if (yield* views.message(id)) return redirect(path(`/messages/${id}`))
    for (const kind of ["effect", "broadcast"] as const)
      if (yield* views.outboxRow(kind, id)) return redirect(path(`/${kind}s/${id}`))
  }
  const { items } = yield* views.actors({ idPrefix: id }, undefined)
  const exact = items.filter(({ actorId }) => actorId === id)
  return redirect(exact.length === 1 ? path("/instances/show", addressQuery(exact[0]!)) : path("/instances", { id }))
})

// Where it leads says that an actor exists, so it needs what the list of actors needs.
export const searchRoutes: ReadonlyArray<Route> = [
  { method: "GET", path: "/search", policy: { action: "index", resource: "instances" }, handle: jump },
]
