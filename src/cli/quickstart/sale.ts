import * as NodeFileSystem from "@effect/platform-node-shared/NodeFileSystem"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Queue from "effect/Queue"
import { fork } from "node:child_process"
import { extname, join } from "node:path"
import { CommandFailed } from "../Invocation.ts"
import { type Answers, audit } from "./audit.ts"
import type { Queue as Buyers } from "./boxOffice.ts"
import { openingNight, theatre } from "./show.ts"

const BOX_OFFICE = join(import.meta.dirname, `boxOffice${extname(import.meta.filename)}`)

/** Starts a selling process and waits until it is ready. Closing the Scope waits for it to end. */
const openBoxOffice = Effect.fnUntraced(function* (path: string) {
  const inbox = yield* Queue.unbounded<unknown, CommandFailed>()
  const child = yield* Effect.acquireRelease(
    Effect.sync(() => {
      const fail = (why: string) =>
        Effect.runSync(Queue.fail(inbox, new CommandFailed({ message: `A selling process ${why}.` })))
      return fork(BOX_OFFICE, [path], { stdio: ["ignore", "ignore", "inherit", "ipc"] })
        .on("message", (message) => Queue.offerUnsafe(inbox, message))
        .on("error", (error) => fail(`failed: ${error.message}`))
        .on("exit", (code, signal) => fail(`ended early, with ${signal ?? `exit code ${code}`}`))
    }),
    // Every answer was committed before it was given, so a process may be killed without losing one.
    (child) =>
      Effect.callback<void>((resume) => {
        if (child.kill("SIGKILL")) child.once("exit", () => resume(Effect.void))
        else resume(Effect.void)
      }),
  )
  yield* Queue.take(inbox)
  return (buyers: Buyers) =>
    Effect.suspend(() => (child.send(buyers), Queue.take(inbox) as Effect.Effect<Answers, CommandFailed>))
})

/** Sells a show from several processes on one temporary file, kills them, and audits the file. */
export const sale = Effect.fnUntraced(
  function* (seats: number, processes: number, queue: Buyers) {
    const files = yield* FileSystem.FileSystem
    const path = join(yield* files.makeTempDirectoryScoped({ prefix: "solid-objects-quickstart-" }), "theatre.sqlite")
    const inTheatre = Effect.provide(theatre(path), { local: true })
    yield* inTheatre(Effect.flatMap(openingNight, (show) => show.open({ seats })))

    const [elapsed, answers] = yield* Effect.scoped(
      Effect.gen(function* () {
        const offices = yield* Effect.replicateEffect(openBoxOffice(path), processes, { concurrency: "unbounded" })
        return yield* Effect.timed(Effect.forEach(offices, (sell) => sell(queue), { concurrency: "unbounded" }))
      }),
    )

    const stored = yield* inTheatre(Effect.flatMap(openingNight, (show) => show.snapshot()))
    const calls = answers.flat()
    const seconds = Duration.toSeconds(elapsed)
    return {
      seats,
      ...audit(seats, calls, stored.sold),
      soldByProcess: answers.map((each) => each.filter((seat) => seat !== null).length),
      calls: calls.length,
      seconds,
      callsPerSecond: Math.round(calls.length / seconds),
    }
  },
  Effect.scoped,
  Effect.provide(NodeFileSystem.layer),
)
