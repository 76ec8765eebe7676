import { existsSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { main, scratchProject, startNode } from "./support.ts"

// In both, a turn says that it has begun and then waits for a file, and the module is noisy and leaves a timer running.
const shared = `
  import { existsSync } from "node:fs"
  import { setTimeout } from "node:timers/promises"
  console.log("loading")
  setInterval(() => {}, 1000)
  async function work() {
    console.log("turn begun")
    while (!existsSync("release")) await setTimeout(10)
  }`

const configurations = {
  "a function that makes a runtime": `${shared}
    import { Actor, createRuntime } from "solid-objects"
    import { sqlite } from "solid-objects/database/sqlite"
    class Job extends Actor {
      static actorType: string = "Job"
      done = false
      async run() { await work(); this.done = true }
    }
    const allow = () => true
    export default async function make() {
      const runtime = createRuntime({ database: sqlite({ path: "a.sqlite" }), authorizeMessage: allow, authorizeAdministration: allow })
      if (process.env.SEND) await runtime.install().then(() => runtime.ref(Job, "a").send.run())
      return runtime.register(Job)
    }`,
  "a Layer": `${shared}
    import { SqliteClient } from "@effect/sql-sqlite-node"
    import { Effect, Layer, Schema } from "effect"
    import { Actor, SolidObjects } from "solid-objects/effect"
    const Job = Actor.make("Job", { state: { done: Schema.Boolean }, initial: { done: false }, operations: { run: {} } })
    export const runtime = Layer.mergeAll(
      Job.toLayer({ run: (_, self) => Effect.map(Effect.promise(work), () => (self.state = { done: true })) }),
      Layer.effectDiscard(process.env.SEND ? Effect.flatMap(Job.ref("a"), (job) => job.send.run()) : Effect.log("built")),
    ).pipe(
      Layer.provideMerge(SolidObjects.layer({ authorize: SolidObjects.allowAll })),
      Layer.provide(SqliteClient.layer({ filename: "a.sqlite" })),
    )`,
}

async function inProject(files: Record<string, string>) {
  const { path, remove } = await scratchProject(files)
  onTestFinished(remove)
  function start(args: Array<string>, env = {}) {
    const started = startNode([main, ...args], { cwd: path, env })
    onTestFinished(() => void started.child.kill("SIGKILL"))
    return started
  }
  return { path, start }
}

describe("the executable", { timeout: 100_000 }, () => {
  it.each(Object.entries(configurations))(
    "looks without installing, and drains on SIGTERM, given %s",
    async (_, code) => {
      const { path, start } = await inProject({ "solid-objects.config.ts": code })
      expect(await start(["stats"]).ended).toMatchObject({
        code: 1,
        stdout: "",
        stderr: expect.stringContaining("install"),
      })

      const { child, output, ended } = start(["start"], { SEND: "1" })
      await vi.waitFor(() => expect(output.stderr).toMatch(/(?=[^]*turn begun)[^]*Running/), 60_000)
      child.kill("SIGTERM")
      await vi.waitFor(() => expect(output.stderr).toContain("Stopping"), 60_000)
      writeFileSync(join(path, "release"), "")
      expect(await ended).toMatchObject({ code: 0, stdout: "" })

      const { stdout } = await start(["inspect", "Job", "a", "-c", "solid-objects.config.ts"]).ended
      expect(JSON.parse(stdout)).toMatchObject({ state: { done: true }, lease: null, waitingOn: "nothing" })
    },
  )

  it.each([
    ["no module", {}, /no solid-objects\.config\.js.*--config/],
    [
      "a module that throws",
      { "solid-objects.config.js": '\nthrow new Error("no URL")' },
      /config\.js:2\. Error: no URL/,
    ],
    ["a module with no runtime", { "solid-objects.config.js": "export default {}" }, /must export/],
    [
      "a Layer with no runtime",
      { "solid-objects.config.js": 'export { empty as default } from "effect/Layer"' },
      /provideMerge/,
    ],
  ])("explains %s in one line", async (_, files, message) => {
    const { code, stdout, stderr } = await (await inProject(files)).start(["status"]).ended
    expect({ code, stdout }).toEqual({ code: 1, stdout: "" })
    expect(stderr.trimEnd().split("\n")).toEqual([expect.stringMatching(message)])
  })

  it("has the doctor report a database that cannot be opened", async () => {
    const { path, start } = await inProject({
      "solid-objects.config.mjs": `
        import { configure } from "solid-objects"
        import { sqlite } from "solid-objects/database/sqlite"
        export default configure({ database: sqlite({ path: "missing/a.sqlite" }) })`,
    })
    const { code, stdout } = await start(["doctor"]).ended
    expect(code).toBe(1)
    expect(JSON.parse(stdout)).toMatchObject({ healthy: false, checks: [{ name: "database", status: "fail" }] })
    expect(existsSync(join(path, "missing"))).toBe(false)
  })

  it("is not loaded, nor is telemetry, by importing the package", async () => {
    const script = `
      import { registerHooks } from "node:module"
      registerHooks({ load: (url, context, next) => (console.log(url), next(url, context)) })
      await import("solid-objects")`
    const { stdout } = await startNode(["--input-type=module", "-e", script]).ended
    expect(stdout).toContain("runCli.ts")
    expect(stdout).not.toMatch(/\/(cli|telemetry|observability)\//)
  })
})
