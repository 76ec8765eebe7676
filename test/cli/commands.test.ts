// What each command does, through runCli. executable.test.ts has what only a real process can show.
import { Actor, createRuntime, NonRetryableError, runCli, type RuntimeOptions } from "solid-objects"
import { mysql } from "solid-objects/database/mysql"
import { postgresql } from "solid-objects/database/postgresql"
import { sqlite } from "solid-objects/database/sqlite"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { families, type Family, query, scratchDatabase } from "../support/databases.ts"

class Job extends Actor {
  static actorType = "Job"
  runs = 0
  run() {
    return ++this.runs
  }
  crash() {
    throw new NonRetryableError("broken")
  }
  plan() {
    this.schedule({ afterMilliseconds: 3_600_000 }).run()
    this.emit("mail")
  }
}

async function setUp(family: Family, options: Partial<RuntimeOptions> = {}) {
  const scratch = await scratchDatabase(family)
  const connectionString = scratch.url
  const loadRuntime = () =>
    createRuntime({
      database:
        family === "sqlite" ? sqlite({ path: scratch.url }) : { postgresql, mysql }[family]({ connectionString }),
      authorizeMessage: () => true,
      authorizeAdministration: ({ authorizationContext }) => (authorizationContext as any)?.source === "cli",
      logger: { debug() {}, info() {}, warn() {}, error() {} },
      ...options,
    })
      .register(Job)
      .registerEffect("mail", () => Promise.reject(new NonRetryableError("broken")))
  const runtime = loadRuntime()
  onTestFinished(() => runtime.close().then(scratch.drop))
  async function attempt(args: Array<string>, signal?: AbortSignal) {
    const output = { stdout: "", stderr: "" }
    const write = (text: string) => (output.stdout += text)
    const writeError = (text: string) => (output.stderr += text)
    return { code: await runCli(args, { loadRuntime, write, writeError, signal }), ...output }
  }
  async function cli(...args: Array<string>) {
    const { code, stdout, stderr } = await attempt(args)
    expect(code, stderr).toBe(0)
    return JSON.parse(stdout)
  }
  return { scratch, runtime, attempt, cli }
}

describe.each(families)("on %s", (family) => {
  it("only install changes the schema, and the doctor's exit code says whether it is there", async () => {
    const { attempt, cli } = await setUp(family)
    expect(await attempt(["stats"])).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("install") })
    const sick = await attempt(["doctor"])
    expect(sick.code).toBe(1)
    expect(JSON.parse(sick.stdout).checks).toContainEqual(expect.objectContaining({ name: "schema", status: "fail" }))

    expect(await cli("install")).toMatchObject({ installed: true })
    expect((await cli("doctor")).checks.at(-1)).toMatchObject({ name: "roundTrip", status: "pass" })
    expect((await cli("doctor", "--skip-round-trip")).checks.at(-1)).toMatchObject({ status: "skip" })
  })

  it("finds and repairs stuck work", async () => {
    const { scratch, runtime, attempt, cli } = await setUp(family, { messageRetentionMilliseconds: 1 })
    await runtime.install()
    const job = runtime.ref(Job, "-a b")
    await job.run()
    for (let count = 0; count < 3; count++) await job.crash().catch(() => {})
    await job.plan()
    await runtime.testing.drain()
    const address = ["--", "Job", "-a b"]

    expect(await cli("stats")).toMatchObject({ deadLetters: 3, effects: { dead: 1 } })
    const first = await cli("dead-letters", "--limit", "2")
    const rest = await cli("dead-letters", "--limit", "2", "--cursor", first.nextCursor)
    expect([first.items.length, rest.items.length, rest.nextCursor]).toEqual([2, 1, undefined])
    expect((await cli("dead-letters", "--actor-type", "Other")).items).toEqual([])

    expect(await cli("pause", ...address)).toMatchObject({ status: "paused" })
    const copy = await cli("retry-dead-letter", first.items[0].id)
    expect(await cli("retry-dead-letter", first.items[0].id)).toEqual(copy)
    expect(await cli("inspect", ...address)).toMatchObject({
      state: { runs: 1 },
      waitingOn: "actorPaused",
      mailbox: { messages: [{ id: copy.id }] },
    })
    await cli("resume", ...address)
    expect(await cli("inspect", ...address)).toMatchObject({ waitingOn: "noWorker" })

    const [effect] = (await cli("dead-letters", "--kind", "effect")).items
    expect(await cli("retry-dead-letter", effect.id, "--kind", "effect")).toMatchObject({ status: "pending" })

    await query(scratch, "UPDATE solid_objects_reminders SET status = 'paused'")
    expect((await cli("reminders", "--status", "scheduled")).items).toEqual([])
    const [reminder] = (await cli("reminders", "--actor-type", "Job", "--status", "paused")).items
    expect(await cli("resume-reminder", reminder.id, "--run-at", "2100-01-31T09:00+02:00")).toMatchObject({
      status: "scheduled",
      runAt: "2100-01-31T07:00:00.000Z",
    })

    const preview = await cli("prune", "messages")
    expect(preview).toEqual({ target: "messages", mode: "preview", count: expect.toSatisfy((count) => count > 0) })
    expect(await cli("prune", "messages", "--execute")).toEqual({ ...preview, mode: "execute" })
    expect((await cli("prune", "messages")).count).toBe(0)

    const future = await cli("redrive", "--failed-after", "2100-01-01T00:00Z")
    expect(future).toMatchObject({ status: "running", remaining: 0 })
    expect(await cli("cancel-redrive", future.id)).toMatchObject({ status: "cancelled" })
    const { id } = await cli("redrive", "--limit", "1")
    const stop = new AbortController()
    const started = attempt(["start"], stop.signal)
    await vi
      .waitFor(async () => {
        expect((await cli("redrives", "--status", "completed")).items).toMatchObject([{ id, moved: 1 }])
        expect((await cli("status")).processes).toContainEqual(expect.objectContaining({ kind: "worker" }))
      }, 20_000)
      .finally(() => stop.abort())
    expect((await started).code).toBe(0)

    expect(await cli("cleanup")).toEqual({ cleaned: 0 })
    const audit = await runtime.administration.events({ authorizationContext: { source: "cli" } })
    expect(new Set(audit.map(({ identity }) => identity))).toEqual(new Set(["cli"]))
  })
})

it.each([
  [["prune"], 2, /target/],
  [["prune", "everything"], 2, /messages/],
  [["stat"], 2, /Did you mean[^]*stats/],
  [["reminders", "--limit", "0"], 2, /1 to 1000/],
  [["resume-reminder", "r", "--run-at", "01/02/2030"], 2, /with its zone/],
  [["resume-reminder", "r", "--run-at", "2030-02-01T09:00"], 2, /with its zone/],
  [["resume-reminder", "r", "--run-at", "2030-02-30T09:00Z"], 2, /with its zone/],
  [["reminders", "--cursor", "x"], 1, /nextCursor/],
  [["inspect", "Job", "nobody"], 1, /^UnknownActor: /],
  [["retry-dead-letter", "'; --"], 1, /^UnknownDeadLetter: /],
])("%j is refused in plain words", async (args, code, message) => {
  const { attempt, cli } = await setUp("sqlite")
  await cli("install")
  const result = await attempt(args)
  expect(result).toEqual({ code, stdout: "", stderr: expect.stringMatching(message) })
  expect(result.stderr).not.toMatch(/^\s+at /m)
})

it("says which policy must allow a command", async () => {
  const { attempt } = await setUp("sqlite", { authorizeAdministration: undefined })
  const { code, stderr } = await attempt(["status"])
  expect(code).toBe(1)
  expect(stderr).toMatch(/authorizeAdministration.*source: "cli"/)
})
