import { Signal } from "signal-polyfill"
import { mkdirSync } from "node:fs"
import { createRuntime } from "solid-objects"
import { sqlite } from "solid-objects/database/sqlite"
import "solid-objects/signals"
import { expect, it, onTestFinished } from "vitest"
import { scratchFor } from "../drivers/support.ts"
import { realtime, Room, until } from "./support.ts"

it("holds one subscription while any signal is watched", async () => {
  let asked = 0
  const runtime = await realtime({ authorizeSubscription: () => ++asked > 0 })
  const room = runtime.room()
  const signals = [room.live.count, room.live.snapshot, room.live.payloads.hand]
  expect(room.live.count).toBe(signals[0])
  expect(signals.map((signal) => signal.get())).toEqual([undefined, undefined, undefined])
  expect(room.live.count.set).toBeUndefined()

  const watcher = new Signal.subtle.Watcher(() => {})
  watcher.watch(...signals)
  await until(() => room.live.count.get() === 0)
  await room.add({ by: 2 })
  await room.deal({ user: "undefined", card: "ace" })
  await until(() => room.live.payloads.hand.get()?.[0] === "ace" && room.live.snapshot.get()?.hands.undefined)
  expect([room.live.count.get(), room.live.snapshot.get().count, asked]).toEqual([2, 2, 1])

  watcher.unwatch(...signals)
  const witness = runtime.room().live.count
  watcher.watch(witness)
  await until(() => witness.get() === 2)
  await room.add()
  await until(() => witness.get() === 3)
  expect(room.live.count.get()).toBe(2)
  watcher.watch(room.live.count)
  await until(() => room.live.count.get() === 3)
})

it("logs a refusal, and stays empty", async () => {
  const logged: Array<any> = []
  const log = (entry) => logged.push(entry)
  const runtime = await realtime({
    authorizeSubscription: () => false,
    logger: { debug: log, info: log, warn: log, error: log },
  })
  const { count } = runtime.room().live
  new Signal.subtle.Watcher(() => {}).watch(count)
  expect(count.get()).toBeUndefined()
  await until(() => logged.some(({ errorName }) => errorName === "Unauthorized"))
  expect(count.get()).toBeUndefined()
})

it("starts once a database that could not be opened is there", async () => {
  const folder = `${(await scratchFor("sqlite")).url}-folder`
  const logger = { ...console, warn() {} }
  const runtime = createRuntime({
    database: sqlite({ path: `${folder}/db` }),
    authorizeSubscription: () => true,
    logger,
  })
  onTestFinished(() => runtime.close())
  const { count } = runtime.ref(Room, "a").live as any
  new Signal.subtle.Watcher(() => {}).watch(count)
  expect(count.get()).toBeUndefined()
  await Promise.resolve()
  await expect(runtime.install()).rejects.toHaveProperty("name", "DatabaseFailed")
  mkdirSync(folder)
  await runtime.install()
  await until(() => count.get() === 0)
})
