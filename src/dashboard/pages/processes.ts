import * as Effect from "effect/Effect"
import type { ProcessRecord } from "../../admin/processes.ts"
import { SCAN_LIMIT } from "../../admin/views/listing.ts"
import { count } from "../format.ts"
import { html } from "../html.ts"
import { action, badge, card, live, none, table, when } from "../parts.ts"
import { redirect, type Route, type Visit } from "../route.ts"

const MAX_PROCESSES = 200

const statusOf = ({ stale, shutdownState }: ProcessRecord): string =>
  stale ? "stale" : shutdownState === "running" ? "live" : shutdownState

const names = (all: ReadonlyArray<string>) =>
  all.length === 0 ? none : html`<span class="names">${all.join(", ")}</span>`

const index = Effect.fnUntraced(function* (visit: Visit) {
  const processes = yield* visit.views.processes(MAX_PROCESSES)
  const held = yield* visit.views.heldByProcess
  const isCapped = [...held.values()].reduce((sum, actors) => sum + actors, 0) >= SCAN_LIMIT
  const rows = table(
    processes,
    {
      Process: (row) =>
        html`<strong title="${row.id}">${row.hostname}</strong> <span class="muted">${row.hostProcessId}</span>`,
      Status: (row) => badge(statusOf(row)),
      Roles: (row) => names(row.metadata.roles),
      Serves: ({ metadata }) => names([...metadata.actorTypes, ...metadata.effects]),
      "Actors held": (row) => count(held.get(row.id) ?? 0, isCapped ? 0 : Infinity),
      Version: ({ metadata }) => metadata.solidObjectsVersion ?? none,
      Heartbeat: (row) => when(visit, row.heartbeatAt),
      Started: (row) => when(visit, row.startedAt),
    },
    "No process has used this database yet.",
  )
  return {
    view: "processes",
    section: "/processes",
    title: "Processes",
    summary: "The runtimes that use this database.",
    actions: processes.some(({ stale }) => stale) && action(visit, visit.path("/processes/cleanup"), "Clean up stale"),
    content: live(
      "list",
      card("Running, then stopped", rows, processes.length === MAX_PROCESSES && `The first ${MAX_PROCESSES}`),
    ),
  }
})

const cleanup = ({ admin, path }: Visit) => Effect.as(admin.processes.cleanup(), redirect(path("/processes")))

export const processRoutes: ReadonlyArray<Route> = [
  { method: "GET", path: "/processes", policy: { action: "index", resource: "processes" }, handle: index },
  { method: "POST", path: "/processes/cleanup", policy: "own", handle: cleanup },
]
