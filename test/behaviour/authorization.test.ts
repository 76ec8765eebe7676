import { expect } from "@effect/vitest"
import { Unauthorized } from "solid-objects/core"
import { behaviour, failureOf } from "./harness.ts"
import { Journal } from "./journal.ts"

behaviour("authorization", (it) => {
  it("with no policy everything is denied, and the error says which option to set", async (world) => {
    const unset = { authorizeMessage: undefined, authorizeQuery: undefined, authorizeDestroy: undefined }
    const book = (await world.start({ actors: [Journal], roles: false, ...unset })).ref(Journal, "a")
    const attempts = {
      Message: [book.write, book.send.write],
      Query: [book.size, book.snapshot],
      Destroy: [book.destroy],
    }
    for (const [policy, entries] of Object.entries(attempts)) {
      for (const entry of entries) {
        const error = await failureOf(entry())
        expect(error).toBeInstanceOf(Unauthorized)
        expect(error.message).toContain(
          world.api === "promise" ? `authorize${policy}` : `authorize.${policy.toLowerCase()}`,
        )
      }
    }
    expect(await world.rows("instances")).toEqual([])
  })

  it("each policy sees its own requests, and the context is never stored", async (world) => {
    const asked = []
    const policy = (name) => async (request) => (asked.push([name, request]), true)
    const policies = {
      authorizeMessage: policy("message"),
      authorizeQuery: policy("query"),
      authorizeDestroy: policy("destroy"),
    }
    const book = (await world.start({ actors: [Journal], roles: false, ...policies })).ref(Journal, "a")
    const as = { authorizationContext: { token: "SECRET" } }
    await book.write({ entry: 1 }, as)
    await book.size({}, as)
    await book.snapshot(as)
    expect(JSON.stringify([await world.rows("messages"), await world.rows("instances")])).not.toContain("SECRET")
    await book.destroy(as)
    const about = { actorType: "Journal", actorId: "a", ...as }
    expect(asked).toEqual([
      ["message", { ...about, operation: "write", arguments: { entry: 1 } }],
      ["query", { ...about, operation: "size", arguments: {} }],
      ["query", { ...about, operation: "__snapshot__", arguments: {} }],
      ["destroy", about],
    ])
  })

  it("a stored message is authorized again on every read, and denied looks like missing", async (world) => {
    const authorizeMessage = ({ authorizationContext, arguments: { entry } }) => authorizationContext === entry
    const book = (await world.start({ actors: [Journal], roles: false, authorizeMessage })).ref(Journal, "a")
    const [owner, stranger] = ["ann", "bob"].map((authorizationContext) => ({ authorizationContext }))
    const message = await book.send.write({ entry: "ann" }, { ...owner, idempotencyKey: "k" })
    expect(await message.wait(owner)).toBe(1)
    for (const read of ["status", "result", "wait", "outcome"])
      expect(await failureOf(message[read](stranger)), read).toBeInstanceOf(Unauthorized)
    for (const by of [{ idempotencyKey: "k" }, { requestId: message.requestId }]) {
      expect(await book.findBy({ ...by, ...stranger })).toBeUndefined()
      expect((await book.findBy({ ...by, ...owner })).id).toBe(message.id)
    }
  })

  it("only true allows, and a policy that throws stores nothing", async (world) => {
    const authorizeMessage = async ({ authorizationContext }) => authorizationContext()
    const book = (await world.start({ actors: [Journal], roles: false, authorizeMessage })).ref(Journal, "a")
    for (const answer of [false, undefined, "false", 1, {}])
      expect(await failureOf(book.write({}, { authorizationContext: () => answer }))).toBeInstanceOf(Unauthorized)
    const broken = new RangeError("The policy broke")
    world.expectThrown(await failureOf(book.write({}, { authorizationContext: () => Promise.reject(broken) })), broken)
    expect(await world.rows("messages")).toEqual([])
  })

  it("the deadline covers a policy that never answers", async (world) => {
    const gate = world.gate()
    const authorizeMessage = async () => (await gate.pass(), true)
    const book = (await world.start({ actors: [Journal], roles: false, authorizeMessage })).ref(Journal, "a")
    expect((await failureOf(book.write({}, { timeoutMilliseconds: 20 }))).name).toBe("SyncEnqueueTimeout")
    gate.open()
    expect(await book.size()).toBe(0)
  })
})
