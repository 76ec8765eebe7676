import { expect, it } from "@effect/vitest"
import { Context, Effect } from "effect"
import {
  Actor,
  MessageReference,
  PayloadTooLarge,
  SyncTimeout,
  Unauthorized,
  UnsupportedCapability,
} from "solid-objects"
import { OPEN_ENGINE } from "../../src/promise/Bridge.ts"
import { remoteCaller, remoteReferences } from "../../src/promise/remote.ts"
import { serveCall } from "../../src/remote/serve.ts"
import { ActorClient } from "../../src/services/ActorClient.ts"
import { installed } from "../promise/runtimes.ts"

let open = Promise.resolve()

class Till extends Actor {
  static actorType = "Till"
  total = 0
  add({ by = 1, padding = "" }) {
    if (by < 0) this.reject("negative", { message: "No.", details: { by } })
    this.schedule({ afterMilliseconds: 60_000 }).add({ padding })
    return (this.total += by)
  }
  async slow() {
    await open
    return "done"
  }
  get next() {
    return this.reminder("add").then((reminder) => reminder?.name ?? null)
  }
}

async function remote(options = {}) {
  const runtime = (await installed(options)).register(Till)
  const client = Context.get(await runtime[OPEN_ENGINE](), ActorClient)
  const carry = (call) => Effect.map(serveCall(client, structuredClone(call)), (reply) => structuredClone(reply))
  return remoteReferences(remoteCaller(carry))
}

it("calls, sends, looks up, takes snapshots and destroys through structured clones", async () => {
  const references = await remote()
  const till = references.ref(Till, 7)
  expect(await till.with({ idempotencyKey: "k" }).add({ by: 2 })).toBe(2)
  const message = await till.send.add({ by: 3 })
  expect(await message.wait()).toBe(5)
  expect(await (await references.findBy({ requestId: message.id }))!.result()).toBe(5)
  expect(await (await till.findBy({ idempotencyKey: "k" }))!.result()).toBe(2)
  expect(await till.snapshot()).toEqual({ total: 5, next: "add" })
  expect(await till.destroy()).toBe(true)
  expect(() => till.diagnostics()).toThrow(UnsupportedCapability)
})

it("brings errors back as their classes, with their members", async () => {
  const authorizeMessage = ({ authorizationContext }) => authorizationContext?.user !== "eve"
  const till = (await remote({ authorizeMessage, maxPayloadBytes: 100 })).ref(Till, "a")
  await expect(till.add({ by: -1 })).rejects.toMatchObject({ name: "Rejected", code: "negative", details: { by: -1 } })
  await expect(till.with({ authorizationContext: { user: "eve" } }).add({})).rejects.toBeInstanceOf(Unauthorized)
  await expect(till.add({ padding: "x".repeat(200) })).rejects.toBeInstanceOf(PayloadTooLarge)
  await expect(till.add({ by: (() => 1) as any })).rejects.toThrow("arguments.by is a function")

  const gate = Promise.withResolvers<void>()
  open = gate.promise
  const timeout = await till
    .with({ timeoutMilliseconds: 500 })
    .slow()
    .catch((error) => error)
  gate.resolve()
  expect(timeout).toBeInstanceOf(SyncTimeout)
  expect(timeout.messageReference).toBeInstanceOf(MessageReference)
  expect(await timeout.messageReference.wait()).toBe("done")
})
