import * as Effect from "effect/Effect"
import { MAX_COUNT } from "../../admin/paging.ts"
import type { Stats } from "../../admin/stats.ts"
import type { Traffic } from "../../admin/views/traffic.ts"
import { latencyChart, legend, totalOf, volumeChart } from "../charts.ts"
import { count, counted, duration } from "../format.ts"
import { type Content, html } from "../html.ts"
import { switcher } from "../lists.ts"
import { callout, card, facts, link, live, table, type Tone } from "../parts.ts"
import { choiceIn, type Route, type Visit } from "../route.ts"

const minutesIn = { "1m": 1, "10m": 10, "1h": 60, "24h": 1_440 }
const ranges = ["1m", "10m", "1h", "24h"] as const
const familyNames = { sqlite: "SQLite", postgresql: "PostgreSQL", mysql: "MySQL" }

/** Work that has been due for longer than this is marked. */
const LATE_MILLISECONDS = 30_000

const age = (milliseconds: number | null): string => (milliseconds === null ? "None" : duration(milliseconds))
const lateness = (milliseconds: number | null): Tone => ((milliseconds ?? 0) > LATE_MILLISECONDS ? "warn" : "plain")

const tile = (href: string, label: string, value: string, note: string, tone: Tone) =>
  html`<a class="tile ${tone}" href="${href}"><span>${label}</span><strong>${value}</strong><small>${note}</small></a>`

function tiles({ path }: Visit, stats: Stats, traffic: Traffic): Content {
  const { cap, mailboxes, reminders, processes } = stats
  const { steps, countedMilliseconds: span } = traffic
  const sum = (part: (step: Traffic["steps"][number]) => number) => steps.reduce((n, step) => n + part(step), 0)
  const [total, dead] = [sum(totalOf), sum((step) => step.dead)]
  const rate = (total / span) * 1_000
  const deadByKind = { message: stats.deadLetters, effect: stats.effects.dead, broadcast: stats.broadcasts.dead }
  const deadKinds = Object.entries(deadByKind).filter(([, rows]) => rows > 0)
  const allDead = deadKinds.reduce((n, [, rows]) => n + rows, 0)
  return [
    tile(
      path("/mailbox"),
      "Oldest ready",
      age(mailboxes.oldestReadyAgeMilliseconds),
      `${counted(mailboxes.readyMessages, "message", cap)} ready`,
      lateness(mailboxes.oldestReadyAgeMilliseconds),
    ),
    tile(
      path("/messages"),
      "Throughput",
      rate < 1
        ? `${count(Number((rate * 60).toFixed(1)))}/min`
        : `${count(Number(rate.toFixed(rate < 100 ? 1 : 0)))}/s`,
      `${count(total)} in ${duration(span)}`,
      "plain",
    ),
    tile(
      path("/messages", { status: "dead" }),
      "Failures",
      `${total === 0 ? 0 : Number(((dead / total) * 100).toPrecision(2))}%`,
      counted(dead, "dead message"),
      dead > 0 ? "warn" : "plain",
    ),
    tile(
      path("/reminders"),
      "Reminder lag",
      age(reminders.lagMilliseconds),
      `${count(reminders.due, cap)} due`,
      lateness(reminders.lagMilliseconds),
    ),
    tile(
      path("/dead-letters", { kind: deadKinds[0]?.[0] }),
      "Dead work",
      count(allDead, deadKinds.some(([, rows]) => rows >= cap) ? 0 : Infinity),
      allDead > 0 ? "Waiting for a retry" : "Nothing to retry",
      allDead > 0 ? "bad" : "plain",
    ),
    tile(
      path("/processes"),
      "Workers",
      count(processes.workers),
      `${count(processes.live)} live, ${count(processes.stale)} stale`,
      processes.workers === 0 || processes.stale > 0 ? "warn" : "plain",
    ),
  ]
}

function queues({ path }: Visit, { cap, mailboxes, reminders, ...stats }: Stats): Content {
  const number = (value: number, to: string, query: Record<string, string>) => link(path(to, query), count(value, cap))
  const outbox = (name: string, kind: "effect" | "broadcast") => {
    const { pending, processing, dead, oldestReadyAgeMilliseconds: oldest } = stats[`${kind}s`]
    return {
      name,
      waiting: number(pending, `/${kind}s`, { status: "pending" }),
      running: number(processing, `/${kind}s`, { status: "processing" }),
      dead: number(dead, "/dead-letters", { kind }),
      oldest,
    }
  }
  const rows = [
    {
      name: "Mailboxes",
      waiting: number(mailboxes.readyActors, "/mailbox", { status: "ready" }),
      running: number(mailboxes.claimed, "/mailbox", { status: "running" }),
      dead: number(stats.deadLetters, "/dead-letters", { kind: "message" }),
      oldest: mailboxes.oldestReadyAgeMilliseconds,
    },
    outbox("Effects", "effect"),
    outbox("Broadcasts", "broadcast"),
  ]
  const body = table(
    rows,
    {
      Queue: (row) => html`<strong>${row.name}</strong>`,
      Waiting: (row) => row.waiting,
      Running: (row) => row.running,
      Dead: (row) => row.dead,
      "Oldest ready": (row) => age(row.oldest),
    },
    "",
  )
  const later = facts({
    "Delayed mailboxes": number(mailboxes.delayedActors, "/mailbox", { status: "delayed" }),
    "Scheduled reminders": number(reminders.scheduled, "/reminders", { status: "scheduled" }),
    "Paused reminders": number(reminders.paused, "/reminders", { status: "paused" }),
    "Messages in transit": count(stats.deliveries.pending, cap),
  })
  return card("Queues", [body, later], `Counts stop at ${count(cap)}`)
}

const overview = Effect.fnUntraced(function* (visit: Visit) {
  const { views } = visit
  if (visit.request.method === "HEAD") return yield* Effect.as(views.ping, new Response())
  const range = choiceIn(visit.query, "range", ranges) ?? "10m"
  const [stats, traffic, wakeUp] = yield* Effect.all([views.stats, views.traffic(minutesIn[range]), views.wakeUp], {
    concurrency: "unbounded",
  })
  const capped =
    traffic.cappedAt !== undefined &&
    html`<footer>Counting stopped at the newest ${count(MAX_COUNT)} messages. The shaded time is left out.</footer>`
  const system = facts({
    Database: familyNames[views.family],
    "Wake-up": wakeUp.adapter,
    "Reaches other processes": wakeUp.crossesProcesses ? "At once" : "By polling",
    Why: wakeUp.reason,
  })
  return {
    view: "dashboard",
    section: "/",
    title: "Overview",
    actions: switcher(visit, "range", ranges, range, String),
    content: live("overview", [
      stats.processes.workers === 0 &&
        callout("warn", "No live process runs the roles, so background work waits. Start one: solid-objects start"),
      html`<div class="tiles">${tiles(visit, stats, traffic)}</div>
        <div class="split">
          ${card(`Messages per ${duration(traffic.stepMilliseconds)}`, [volumeChart(traffic), capped], legend)}
          ${card("Mean time to finish", latencyChart(traffic))} ${queues(visit, stats)} ${card("System", system)}
        </div>`,
    ]),
  }
})

const policy = { action: "index", resource: "dashboard" }

export const overviewRoutes: ReadonlyArray<Route> = [
  { method: "GET", path: "/", policy, handle: overview },
  {
    method: "GET",
    path: "/stats",
    policy,
    handle: ({ views }) => Effect.map(views.stats, (all) => Response.json(all)),
  },
]
