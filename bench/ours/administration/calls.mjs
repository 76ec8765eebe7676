// Times every administration call on a seeded database, and then prunes it.
import { Actor, createRuntime } from "solid-objects"

class Account extends Actor {
  static actorType = "Account"
  balance = 0
  deposit({ amount = 1 }) {
    return (this.balance += amount)
  }
}

const allow = () => true

export async function openRuntime(db, url) {
  const driver = (await import(`solid-objects/database/${db}`))[db]
  const runtime = createRuntime({
    database: driver(db === "sqlite" ? { path: url } : { connectionString: url }),
    authorizeMessage: allow,
    authorizeAdministration: allow,
    instanceRetentionByActorType: { Account: 86_400_000 },
  })
  await runtime.register(Account).install()
  return runtime
}

async function timed(call) {
  const start = performance.now()
  const result = await call()
  return { milliseconds: performance.now() - start, result }
}

/** Yields `{ name, milliseconds, rows, bounded }`. A bounded call is the median of three, and a sweep runs once. */
export async function* timeCalls(runtime, size) {
  const { administration, deadLetters, doctor, processes, reconciliation, redrives, reminders, retention } = runtime
  const actorType = "Account"
  const ids = Array.from({ length: size / 10 }, (_, n) => `account-${n}`)
  const account = (n) => runtime.ref(Account, ids[n])
  const scopes = { "": deadLetters, "effects.": deadLetters.effects, "broadcasts.": deadLetters.broadcasts }
  const paused = (await reminders.all({ status: "paused" })).items
  const tasks = []
  const bounded = {}
  for (const [prefix, scope] of Object.entries(scopes)) {
    const dead = await scope.all({ limit: 3 })
    bounded[`deadLetters.${prefix}all`] = () => scope.all()
    bounded[`deadLetters.${prefix}retry`] = (run) => scope.retry(dead[run].id)
    bounded[`deadLetters.${prefix}redrive`] = async (run) => void tasks.push(await scope.redrive({ limit: size + run }))
  }
  Object.assign(bounded, {
    "redrives.find": (run) => redrives.find(tasks[run].id),
    "redrives.cancel": (run) => Promise.all([tasks[run * 3], tasks[run * 3 + 1]].map((task) => task.cancel())),
    "redrives.all": () => redrives.all(),
    "reminders.all": () => reminders.all(),
    "reminders.all, scheduled": () => reminders.all({ status: "scheduled", actorType }),
    "reminders.all, paused": () => reminders.all({ status: "paused" }),
    "reminders.resume": (run) => reminders.resume(paused[run].id),
    "processes.all": () => processes.all(),
    "processes.cleanup": () => processes.cleanup(),
    "reconciliation.active": () => reconciliation.active(),
    "reconciliation.paused": () => reconciliation.paused(),
    "reconciliation.withoutPendingWork": () => reconciliation.withoutPendingWork({ quietForMilliseconds: 60_000 }),
    "reconciliation.orphaned": () => reconciliation.orphaned({ actorType, ownerIds: ids.filter((_, n) => n % 20) }),
    "reconciliation.statesFor": () => reconciliation.statesFor({ actorType, actorIds: ids.slice(0, 100) }),
    "administration.inspect": () => administration.inspect(account(2)),
    "administration.pause": (run) => administration.pause(account(run)),
    "administration.resume": (run) => administration.resume(account(run)),
    "administration.stats": () => administration.stats(),
    "administration.events": () => administration.events(),
    "ref.diagnostics": () => account(2).diagnostics(),
    "ref.observe": async () => (await account(2).observe({ onEvent() {} }))(),
    "doctor.run": async () => {
      if (!(await doctor.run()).healthy) throw new Error("The doctor found the seeded database unhealthy.")
    },
  })
  for (const [name, call] of Object.entries(bounded)) {
    const runs = []
    for (let run = 0; run < 3; run++) runs.push(await timed(() => call(run)))
    const { milliseconds, result } = runs.toSorted((a, b) => a.milliseconds - b.milliseconds)[1]
    yield { name, milliseconds, rows: (result?.items ?? result)?.length, bounded: true }
  }

  for (const target of ["messages", "instances", "processes"]) {
    const preview = await timed(() => retention.preview({ target }))
    yield { name: `retention.preview, ${target}`, milliseconds: preview.milliseconds, rows: preview.result.count }
    let pruning = true
    const turns = (async () => {
      let slowest = 0
      for (; pruning; await new Promise((resolve) => setTimeout(resolve, 50)))
        slowest = Math.max(slowest, (await timed(() => runtime.ref(Account, "busy").deposit({}))).milliseconds)
      return slowest
    })()
    const prune = await timed(() => retention.prune({ target })).finally(() => (pruning = false))
    if (prune.result.count !== preview.result.count)
      throw new Error(
        `Pruning ${target} took ${prune.result.count} rows, and its preview counted ${preview.result.count}.`,
      )
    yield { name: `retention.prune, ${target}`, milliseconds: prune.milliseconds, rows: prune.result.count }
    yield { name: `slowest call while pruning ${target}`, milliseconds: await turns }
  }
}
