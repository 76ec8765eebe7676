// Processes that share one database. A test is one of them, and forks the others.
import { fork } from "node:child_process"
import { once } from "node:events"
import { type TestContext, vi } from "vitest"
import { families, scratchDatabase, serverUrls, throughPgBouncer } from "../support/databases.ts"
import { open, type Plan } from "./promiseApplication.ts"

export interface Setup {
  name: string
  family: (typeof families)[number]
  pooled?: boolean
  redisUrl?: string
}

/** Each database on its own. */
export const direct: Array<Setup> = families.map((family) => ({ name: family, family }))

/** The same, then PostgreSQL behind PgBouncer and MySQL with Redis. */
export const setups: Array<Setup> = [
  ...direct,
  ...(serverUrls.pgbouncer ? [{ name: "pgbouncer", family: "postgresql", pooled: true } as const] : []),
  ...(serverUrls.redis && serverUrls.mysql
    ? [{ name: "mysql with redis", family: "mysql", redisUrl: serverUrls.redis } as const]
    : []),
]

/** Gives up well inside the default lease of 30 seconds. */
export const soon = <A>(check: () => A | Promise<A>) => vi.waitFor(check, { timeout: 20_000, interval: 25 })

function journal() {
  const notes: Array<{ name: string; details: any }> = []
  const seen = (name) => notes.filter((note) => note.name === name).map(({ details }) => details)
  const saw = (name, count = 1) =>
    soon(() => {
      if (seen(name).length < count) throw new Error(`Saw ${seen(name).length} of ${count} × ${name}`)
      return seen(name)
    })
  return { note: (name, details) => void notes.push({ name, details }), seen, saw }
}

function forkChild(plan: Plan) {
  const child = fork(`${import.meta.dirname}/child.ts`, [JSON.stringify(plan)], {
    execArgv: ["--import", `${import.meta.dirname}/fromSource.ts`],
  })
  const { note, ...notes } = journal()
  const exited = once(child, "close")
  const replies: Array<PromiseWithResolvers<any>> = [Promise.withResolvers()]
  child.on("message", (message: any) => {
    if (message.note) note(message.note.name, message.note.details)
    else if (message.error) replies[message.id]!.reject(new Error(message.error))
    else replies[message.id]?.resolve(message.value)
  })
  void exited.then(() => replies.forEach(({ reject }) => reject(new Error("The child process ended."))))
  const ask =
    (method) =>
    (...args) => {
      const id = replies.push(Promise.withResolvers()) - 1
      child.send({ id, method, args })
      return replies[id]!.promise
    }
  const signal = (name: NodeJS.Signals) => void child.kill(name)
  const end = (name: NodeJS.Signals) => (signal(name), exited)
  return {
    ...notes,
    pid: child.pid,
    ready: replies[0]!.promise,
    exited,
    signal,
    end,
    call: ask("call"),
    send: ask("send"),
  }
}

/** An empty database, and two ways to run the application on it. Everything ends with the test. */
export async function fleet({ onTestFinished }: TestContext, setup: Setup, shared: Plan["options"] = {}) {
  const scratch = await scratchDatabase(setup.family)
  onTestFinished(scratch.drop)
  const { url } = setup.pooled ? throughPgBouncer(scratch) : scratch
  const planOf = (own: Partial<Plan>): Plan => ({ ...setup, url, ...own, options: { ...shared, ...own.options } })

  function launch(plan: Partial<Plan> = {}) {
    const child = forkChild(planOf(plan))
    child.ready.catch(() => {})
    onTestFinished(() => child.end("SIGKILL").then(() => {}))
    return child
  }

  return {
    scratch,
    url,
    /** Forks a process without waiting for it. */
    launch,
    /** Forks a process, and resolves once it is up. */
    there: async (plan: Partial<Plan> = {}) => {
      const child = launch(plan)
      await child.ready
      return child
    },
    /** Runs the application in this process. */
    here: async (plan: Partial<Plan> = {}) => {
      const { note, ...notes } = journal()
      const application = await open(planOf(plan), note)
      onTestFinished(() => application.close())
      return { ...application, ...notes, state: (type, id) => application.ref(type, id).snapshot() }
    },
  }
}
