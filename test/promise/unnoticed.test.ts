// What goes wrong out of a caller's sight must still be told.
import { Actor, NonRetryableError } from "solid-objects"
import { expect, it } from "vitest"
import { Counter, installed } from "./runtimes.ts"

class Faulty extends Actor {
  static actorType = "Faulty"
  crash() {
    throw new RangeError("card 4242")
  }
  giveUp() {
    throw new NonRetryableError("card 4242")
  }
  mail() {
    this.emit("mail")
  }
  remind() {
    this.schedule({ afterMilliseconds: 60_000 }).fine()
  }
  fine() {}
}

async function logging(options = {}) {
  const logged: Array<object> = []
  const at = (level) => (entry) => void logged.push({ level, ...entry })
  const logger = { debug: () => {}, info: () => {}, warn: at("warn"), error: at("error") }
  const runtime = await installed({ logger, maxAttempts: 5, retryDelayMilliseconds: () => 60_000, ...options })
  return { runtime, logged }
}

it("a timeout names the error that the message is retried for, and only the class of somebody else's", async () => {
  const { runtime } = await logging()
  const faulty = runtime.ref(Faulty, "a")
  const message = await faulty.send.crash()
  await runtime.testing.drain()

  await expect(message.wait({ timeoutMilliseconds: 500 })).rejects.toMatchObject({
    message: expect.stringContaining("It is being retried after failing with RangeError: card 4242."),
    details: { lastFailure: { attempts: 1, name: "RangeError", message: "card 4242" } },
  })
  const behind = await (await faulty.send.fine()).wait({ timeoutMilliseconds: 500 }).catch((error) => error)
  expect(behind.message).toContain(
    'behind a message for "crash", which is being retried after failing with RangeError.',
  )
  expect(behind.details.lastFailure).toEqual({ attempts: 1, name: "RangeError" })
})

it("a caller whom the policy has not yet allowed is not shown the error's text", async () => {
  const { runtime } = await logging({
    authorizeMessage: ({ authorizationContext }) => authorizationContext !== "stranger" || new Promise(() => {}),
  })
  const message = await runtime.ref(Faulty, "a").send.crash()
  await runtime.testing.drain()
  const error = await message.wait({ authorizationContext: "stranger", timeoutMilliseconds: 100 }).catch((late) => late)
  expect(error.details.lastFailure).toEqual({ attempts: 1, name: "RangeError" })
  expect(error.message).not.toContain("4242")
})

it("failed turns and effects are logged, once for each kind and without their text", async () => {
  const { runtime, logged } = await logging()
  runtime.registerEffect("mail", () => Promise.reject(new TypeError("card 4242")))
  for (const operation of ["crash", "giveUp", "mail"]) {
    for (const id of [1, 2]) await runtime.ref(Faulty, operation + id).send[operation]()
    await runtime.testing.drain()
  }
  expect(logged.filter((entry: any) => entry.errorName)).toMatchObject([
    { level: "warn", event: "solid_objects.message.failed", operation: "crash", errorName: "RangeError" },
    { level: "error", event: "solid_objects.message.failed", operation: "giveUp", outcome: "dead" },
    { level: "warn", event: "solid_objects.effect.failed", name: "mail", errorName: "TypeError" },
  ])
  expect(JSON.stringify(logged)).not.toContain("4242")
})

it.for(["mail", "remind"])("a process that never calls run is told that %s staged work for nobody", async (name) => {
  const { runtime, logged } = await logging()
  await runtime.ref(Faulty, "a")[name]()
  await expect.poll(() => logged, { timeout: 20_000 }).toMatchObject([{ event: "solid_objects.work.no_workers" }])
})

it("a policy that returns something truthy is told that only true allows", async () => {
  const runtime = await installed({ authorizeMessage: () => ({ user: "ann" }) })
  await expect(runtime.ref(Counter, "a").add()).rejects.toThrow("only true allows")
})
