import * as Effect from "effect/Effect"
import { Database } from "../../services/Database.ts"
import { DatabaseClock } from "../../services/DatabaseClock.ts"
import { WakeUp } from "../../services/WakeUp.ts"
import { makeAccess, unguarded } from "../access.ts"
import { makeAuditLog } from "../audit.ts"
import { makeProcesses } from "../processes.ts"
import { makeRedrives, type Redrives } from "../redrives.ts"
import { makeStats } from "../stats.ts"
import { makeActorViews } from "./actorViews.ts"
import { makeDeadViews } from "./deadViews.ts"
import { makeTraffic } from "./traffic.ts"
import { makeWorkViews } from "./workViews.ts"

const makeReads = Effect.gen(function* () {
  const { read } = yield* makeAccess
  const processes = yield* makeProcesses
  const redrives: Omit<Redrives, "cancel"> = yield* makeRedrives
  return {
    ...(yield* makeActorViews),
    ...(yield* makeWorkViews),
    ...(yield* makeDeadViews),
    redrives,
    traffic: yield* makeTraffic,
    stats: (yield* makeStats)(),
    audit: yield* makeAuditLog,
    processes: (limit: number) => processes.all({ limit }),
    ping: Effect.asVoid(read((session) => session.query("SELECT version FROM {schema}"))),
    wakeUp: (yield* WakeUp).capability,
    family: (yield* Database).family,
    now: (yield* DatabaseClock).nowUnsafe,
  }
})

/**
 * Everything that the dashboard reads. A page asks the policy once, with `admit` and under its own action and resource,
 * so the reads do not ask again. None of them writes.
 */
export const makeViews = Effect.gen(function* () {
  const { admit } = yield* makeAccess
  return { admit, ...(yield* unguarded(makeReads)) }
})

export type Views = Effect.Success<typeof makeViews>
