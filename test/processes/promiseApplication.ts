// The application that the processes of a test run, on the Promise API.
import { Actor, createRuntime } from "solid-objects"
import { mysql } from "solid-objects/database/mysql"
import { postgresql } from "solid-objects/database/postgresql"
import { sqlite } from "solid-objects/database/sqlite"
import { redisWakeUp } from "solid-objects/wake-up/redis"

export interface Plan {
  family: string
  url: string
  redisUrl?: string
  api?: "promise" | "effect"
  /** Here the operation `slow` and the effect `slow` never end. */
  stuck?: boolean
  /** Here the operation `poison` kills the process. */
  fragile?: boolean
  roles?: boolean
  /** The actor types and effects that this process has no code for. */
  without?: Array<string>
  options?: Record<string, any>
}

/** `note(name, details)` hears every event, log line and run of a handler. */
export async function open(plan: Plan, note) {
  const { family, url, redisUrl, stuck, fragile, roles = true, without = [] } = plan
  const work = async (name, details) => {
    note(name, details)
    if (stuck) await new Promise(() => {})
  }

  class Plain extends Actor {
    static override actorType = "Plain"
    count = 0
    heard: Array<any> = []

    add() {
      return { count: ++this.count, pid: process.pid }
    }
    async slow() {
      this.count++
      await work("turn", { attempt: this.currentMessage!.attempt })
    }
    poison() {
      if (fragile) process.kill(process.pid, "SIGKILL")
    }
    launch({ effect = "slow", label, ...callbacks }) {
      return this.emit(effect, { arguments: { label }, onSuccess: "hear", ...callbacks }).id
    }
    check({ id }) {
      this.requestEffectRecovery({ id })
    }
    remind({ after }) {
      this.schedule({ afterMilliseconds: after }).hear({ reminded: true })
    }
    hear(payload) {
      this.heard.push(payload)
    }
  }

  class Hooked extends Plain {
    static override actorType = "Hooked"
    override onActivate() {
      note("activated", {})
    }
    override onDeactivate() {
      note("deactivated", {})
    }
  }

  const database =
    family === "sqlite" ? sqlite({ path: url }) : { postgresql, mysql }[family]!({ connectionString: url })
  const log = ({ event, ...details }: any) => note(`log ${event}`, details)
  const runtime = createRuntime({
    database,
    authorizeMessage: () => true,
    authorizeQuery: () => true,
    wakeUp: redisUrl && redisWakeUp({ url: redisUrl }),
    instrumentation: ({ name, attributes }) => note(name, attributes),
    logger: { debug: log, info: log, warn: log, error: log },
    ...plan.options,
  } as any)
  const classes = { Plain, Hooked }
  const effects = {
    slow: ({ label }, { id, attempt }) => work("effect", { label, id, attempt }).then(() => process.pid),
    quick: () => process.pid,
  }
  for (const [name, type] of Object.entries(classes)) if (!without.includes(name)) runtime.register(type)
  for (const [name, run] of Object.entries(effects))
    if (!without.includes(name)) runtime.registerEffect(name, run as any)
  await runtime.install()

  const shutdown = new AbortController()
  const running = roles && runtime.run(shutdown.signal)
  const ref = (type, id): any => runtime.ref(classes[type], id)
  return {
    runtime,
    ref,
    // Half of the default lease: long enough for a busy machine, and too short to sit a lease out.
    call: (type, id, operation, args?) => ref(type, id).with({ timeoutMilliseconds: 15_000 })[operation](args),
    send: async (type, id, operation, args?) => (await ref(type, id).send[operation](args)).id,
    async close() {
      shutdown.abort()
      await running
      await runtime.close()
    },
  }
}
