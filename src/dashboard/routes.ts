import * as Effect from "effect/Effect"
import { script } from "./assets/script.ts"
import { styles } from "./assets/styles.ts"
import { actorRoutes } from "./pages/actor.ts"
import { actorListRoutes } from "./pages/actors.ts"
import { auditRoutes } from "./pages/audit.ts"
import { deadWorkRoutes } from "./pages/deadWork.ts"
import { messageRoutes } from "./pages/messages.ts"
import { outboxRoutes } from "./pages/outbox.ts"
import { overviewRoutes } from "./pages/overview.ts"
import { processRoutes } from "./pages/processes.ts"
import { redriveRoutes } from "./pages/redrives.ts"
import { reminderRoutes } from "./pages/reminders.ts"
import { searchRoutes } from "./pages/search.ts"
import type { Route } from "./route.ts"

const asset = (name: string, type: string, text: string): Route => ({
  method: "GET",
  path: `/assets/${name}`,
  policy: "none",
  handle: () => Effect.succeed(new Response(text, { headers: { "content-type": `${type}; charset=utf-8` } })),
})

/** The first that matches is taken. */
export const builtInRoutes: ReadonlyArray<Route> = [
  asset("dashboard.css", "text/css", styles),
  asset("dashboard.js", "text/javascript", script),
  ...overviewRoutes,
  ...searchRoutes,
  ...actorListRoutes,
  ...actorRoutes,
  ...messageRoutes,
  ...reminderRoutes,
  ...outboxRoutes("effect"),
  ...outboxRoutes("broadcast"),
  ...deadWorkRoutes,
  ...redriveRoutes,
  ...processRoutes,
  ...auditRoutes,
]
