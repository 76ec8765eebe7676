// Frames of different tabs arrive in any order. Node's BroadcastChannel lets a test choose it.
import { expect, it } from "@effect/vitest"
import { Effect, Fiber, Queue } from "effect"
import { openTabChannel } from "../../src/drivers/tabs/channel.ts"
import { openLink } from "../../src/drivers/tabs/link.ts"
import { holdLock } from "../../src/drivers/tabs/webLocks.ts"
import { wasmSettings } from "../../src/drivers/wasm/options.ts"
import { databaseChannel, openShared } from "../../src/drivers/wasm/shared.ts"

it.live.each([true, false])(
  "asks a leader once, though the last one's failure is heard late (repeatable: %s)",
  (isRepeatable) =>
    Effect.gen(function* () {
      const name = crypto.randomUUID()
      const invoked = yield* Queue.unbounded<string>()
      const post = yield* openTabChannel(name, (message) => {
        if (message.kind === "invoke") Queue.offerUnsafe(invoked, message.requestId)
      })
      const link = yield* openLink(name)
      const ask = (requestId) =>
        Effect.forkScoped(link.ask({}, { requestId, isRepeatable, timeoutMilliseconds: 20_000 }))
      post({ kind: "leader-online", leaderId: "new" })
      const [slow, quick] = [yield* ask("slow"), yield* ask("quick")]
      expect(yield* Queue.takeN(invoked, 2)).toEqual(["slow", "quick"])

      post({ kind: "leader-failed", name: "Error", message: "The old leader could not start." })
      post({ kind: "leader-online", leaderId: "new" })
      post({ kind: "result", requestId: "quick", reply: {} })
      yield* Fiber.join(quick)
      yield* ask("next")
      expect(yield* Queue.take(invoked)).toBe("next")
      post({ kind: "result", requestId: "slow", reply: { isDone: true } })
      expect(yield* Fiber.join(slow)).toEqual({ isDone: true })
    }),
)

it.live("does not repeat a script that begins and commits by itself at a shared database's next holder", () =>
  Effect.gen(function* () {
    const path = crypto.randomUUID()
    const invoked: Array<unknown> = []
    const settings = wasmSettings("A test", { path, storage: "temporary" })
    const channel = databaseChannel(path, settings)
    yield* holdLock(`leader:${channel}`)
    // The first holder goes away on hearing the script, and the second would run it.
    const post = yield* openTabChannel(channel, (message) => {
      if (message.kind === "leader-wanted") post({ kind: "leader-online", leaderId: "first" })
      if (message.kind !== "invoke" || !String(message.request.sql).includes("INSERT")) return
      invoked.push(message.leaderId)
      const reply = { outcome: "done", isInTransaction: false, result: { columns: [], rows: [], changes: 1 } }
      if (message.leaderId === "first") post({ kind: "leader-online", leaderId: "second" })
      else post({ kind: "result", requestId: message.requestId, reply })
    })
    const reserve = yield* openShared(path, settings, () => {})
    const error = yield* Effect.flip((yield* reserve).execute("BEGIN; INSERT INTO notes VALUES (1); COMMIT", []))
    expect(error.reason.cause).toMatchObject({ name: "SharedDatabaseFailover" })
    expect(invoked).toEqual(["first"])
  }),
)
