// Each scene provokes events with a secret in every argument, state, result and error, and then looks for the secret
// in all that left the runtime.
import { DatabaseSync } from "node:sqlite"
import { inspect } from "node:util"
import { Actor, createRuntime, type RuntimeOptions } from "solid-objects"
import { sqlite } from "solid-objects/database/sqlite"
import { createTelemetry } from "solid-objects/telemetry"
import { expect, it, vi } from "vitest"
import { scratchDatabase } from "../support/databases.ts"
import { startCollector } from "./collector.ts"

const SECRET = "hunter2"
const secret = { secret: SECRET }
const leak = (): never => {
  throw new Error(SECRET)
}
const ignore = () => {}
let gate = Promise.withResolvers<void>()

class Vault extends Actor {
  static actorType = "Vault"
  kept = SECRET
  keep({ secret }) {
    return (this.kept = secret.repeat(100))
  }
  refuse({ secret }) {
    this.reject("refused", { message: secret, details: { secret } })
  }
  fail(_secret: object) {
    leak()
  }
  unstorable({ secret }) {
    return { [secret]: new Date() }
  }
  stage({ effect, action }: { effect?: string; action?: string }) {
    if (effect) this.emit(effect, { arguments: secret })
    if (action) this.commitAction(action, secret)
  }
  remind({ afterMilliseconds }) {
    this.schedule({ afterMilliseconds }).keep(secret)
  }
  async wait(_secret: object) {
    await gate.promise
  }
  async outlastLease({ thenFail }) {
    if (this.currentMessage!.attempt === 1) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1_100)
    else if (thenFail) leak()
  }
}

class Hooked extends Actor {
  static actorType = "Hooked"
  override onActivate() {
    if (this.actorId === "cannot-start") leak()
  }
  override onDeactivate() {
    leak()
  }
  touch() {}
}

async function open(options: Partial<RuntimeOptions>) {
  const [collector, database] = await Promise.all([startCollector(), scratchDatabase("sqlite")])
  const telemetry = createTelemetry({ otlp: { url: collector.url, serviceName: "test" } })
  const events: Array<any> = []
  const logs: Array<unknown> = []
  const log = (entry: unknown) => void logs.push(entry)
  const allow = () => true
  const runtime = createRuntime({
    database: sqlite({ path: database.url }),
    authorizeMessage: allow,
    authorizeQuery: allow,
    authorizeDestroy: allow,
    authorizeAdministration: allow,
    maxAttempts: 2,
    retryDelayMilliseconds: () => 1,
    pollingIntervalMilliseconds: 10,
    idlePollingIntervalMilliseconds: 40,
    instrumentation: (event) => {
      events.push(event)
      if (event.name.endsWith("snapshot.read")) leak()
    },
    logger: { debug: log, info: log, warn: log, error: log },
    telemetry,
    ...options,
  })
  await runtime.register(Vault).install()
  const stop = new AbortController()
  let running: Promise<void> | undefined
  const names = () => events.map(({ name }) => name.replace(/^solid_objects\./, ""))
  const saw = (...wanted: Array<string>) =>
    vi.waitFor(() => expect(wanted.filter((name) => !names().includes(name))).toEqual([]), 20_000)
  return {
    runtime,
    path: database.url,
    vault: runtime.ref(Vault, "vault-1"),
    sql: (text: string) => runtime.database.connection((connection) => connection.run(text)),
    run: () => void (running = runtime.run(stop.signal)),
    stop: () => (stop.abort(), running),
    saw,
    logs,
    telemetry,
    async close() {
      stop.abort()
      await running
      const text = await telemetry.prometheus()
      await runtime.close()
      await Promise.all([collector.close(), database.drop()])
      return { events, logs, text, exported: collector.requests, spans: collector.spans() }
    },
  }
}

function scene(
  title: string,
  options: Partial<RuntimeOptions>,
  play: (world: Awaited<ReturnType<typeof open>>) => unknown,
) {
  it(title, async () => {
    gate = Promise.withResolvers()
    const world = await open(options)
    const lastError = new Error(SECRET)
    const played = world.telemetry.trace("scene", async () => (await play(world), Promise.reject(lastError)))
    const ending = await played.catch((error: Error) => error)
    gate.resolve()
    const output = await world.close()
    if (ending !== lastError) throw ending

    const lines = inspect(output, { depth: null, maxArrayLength: null, maxStringLength: null }).split("\n")
    expect(lines.filter((line) => line.includes(SECRET))).toEqual([])
    expect(output.text).not.toContain("vault-1")
    expect(output.spans.map(({ name }) => name)).toContain("scene")
    for (const event of output.events) {
      expect(Object.isFrozen(event) && Object.isFrozen(event.attributes)).toBe(true)
      expect(event).toMatchObject({ schemaVersion: 1, adapter: "sqlite", actorId: event.attributes.actorId ?? null })
    }
  })
}

scene("turns", { warnStateBytes: 100 }, async ({ runtime, vault, saw, logs }) => {
  await vault.keep(secret)
  await Promise.allSettled([vault.refuse(secret), vault.fail(secret), vault.unstorable(secret)])
  await runtime.deadLetters.retry((await runtime.deadLetters.all())[0]!.id)
  await vault.snapshot()
  await runtime.database.transaction(() => vault.keep(secret)).catch(ignore)
  await saw("sync.transaction_rejected")
  expect(logs).toContainEqual({
    event: "solid_objects.instrumentation.failed",
    instrumentationEvent: "solid_objects.snapshot.read",
    errorName: "Error",
  })
  await vault.destroy()
  await saw("message.enqueued", "message.started", "message.completed", "message.rejected", "message.failed")
  await saw(
    "message.retry",
    "dead_letter.created",
    "dead_letter.retried",
    "state.large",
    "snapshot.read",
    "actor.destroyed",
  )
})

scene("activations", { maxMessagesPerActivationPass: 1 }, async ({ runtime, vault, run, saw }) => {
  await runtime.ref(Hooked, "cannot-stop").touch()
  await runtime.ref(Hooked, "cannot-start").touch().catch(ignore)
  for (let index = 0; index < 3; index++) await vault.send.wait(secret)
  gate.resolve()
  run()
  await saw("activation.started", "activation.completed", "activation.failed", "worker.setup_failed")
  await saw("activation.deactivation_failed", "activation.yielded")
})

scene("staged work", {}, async ({ runtime, vault, run, saw, sql }) => {
  runtime.registerEffect("good", () => secret).registerEffect("bad", leak)
  runtime.registerCommitAction("good", ignore)
  runtime.registerCommitAction("bad", (_, { connection }) => connection.run(`DELETE FROM ${SECRET}`))
  for (const name of ["good", "bad"]) {
    await vault.stage({ effect: name })
    await vault.stage({ action: name }).catch(ignore)
  }
  await vault.remind({ afterMilliseconds: 3_600_000 })
  await vault.remind({ afterMilliseconds: 0 })
  await sql("UPDATE solid_objects_reminders SET status = 'paused'")
  await runtime.reminders.resume((await runtime.reminders.all()).items[0]!.id)
  run()
  await saw(
    "commit_action.started",
    "commit_action.completed",
    "commit_action.failed",
    "effect.enqueued",
    "effect.completed",
    "effect.failed",
  )
  await saw("reminder.replaced", "reminder.resumed", "reminder.enqueued")
})

scene(
  "lost leases",
  { leaseDurationMilliseconds: 1_000, leaseRenewalIntervalMilliseconds: 200 },
  async ({ vault, run, saw }) => {
    run()
    await vault.send.outlastLease({ thenFail: false })
    await vault.send.outlastLease({ thenFail: true })
    await saw("activation.lost", "recovery.reclaimed", "recovery.completed", "recovery.failed")
  },
)

scene("deadlines", { shutdownTimeoutMilliseconds: 20 }, async ({ runtime, vault, path, run, stop, saw }) => {
  const other = new DatabaseSync(path, { timeout: 5_000 })
  other.exec("BEGIN IMMEDIATE")
  await runtime.ref(Vault, "locked-out").with({ timeoutMilliseconds: 50 }).keep(secret).catch(ignore)
  other.close()
  run()
  const message = await vault.send.wait(secret)
  await saw("message.started")
  await message.wait({ timeoutMilliseconds: 50 }).catch(ignore)
  await stop()
  await saw("sync.enqueue_timeout", "sync.timeout", "supervisor.component_shutdown_timeout")
})

scene(
  "roles and processes",
  { processHeartbeatIntervalMilliseconds: 20, messageRetentionMilliseconds: 1, wakeUp: "in_process" },
  async ({ runtime, vault, run, stop, saw, sql, logs }) => {
    runtime.registerComponent(leak)
    runtime.registerComponent(() => ({ run: leak, requestShutdown: ignore, stopped: () => true, stop: leak }))
    await vault.keep(secret)
    for (const [id, heartbeat] of [
      ["stale", 0],
      ["live", Date.now()],
    ]) {
      await sql("DROP TABLE IF EXISTS peer")
      await sql("CREATE TABLE peer AS SELECT * FROM solid_objects_processes LIMIT 1")
      await sql(`UPDATE peer SET id = '${id}', hostname = 'elsewhere', holds_lock = 0, heartbeat_at = ${heartbeat}`)
      await sql("INSERT INTO solid_objects_processes SELECT * FROM peer")
    }
    await runtime.processes.cleanup()
    await runtime.retention.prune({ target: "messages" })
    run()
    await saw("runtime.started", "polling.interval_changed", "polling.only_cross_process_wake_up", "processes.cleaned")
    await saw("supervisor.role_replaced", "supervisor.role_replacement_failed", "supervisor.component_cleanup_failed")
    expect(logs).toContainEqual(expect.objectContaining({ event: "solid_objects.supervisor.role_failed" }))
    await sql(`CREATE TRIGGER jam BEFORE UPDATE ON solid_objects_processes BEGIN SELECT RAISE(ABORT, '${SECRET}'); END`)
    await saw("process.heartbeat_failed")
    await sql("DROP TRIGGER jam")
    await stop()
    await saw("runtime.stopped", "messages.pruned")
  },
)
