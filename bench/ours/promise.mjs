// Solid Objects through the Promise API, on default settings.
import { driveCounter } from "./counter.mjs"
import { Counter, openRuntime } from "./scenarios/runtime.mjs"

await driveCounter("promise", async ({ db, url, awaits, roles }) => {
  const { runtime, start, close } = await openRuntime({ db, url })
  if (roles) start()
  const operation = awaits ? "incrementAfterAwait" : "increment"
  return {
    increment: (id, amount) => runtime.ref(Counter, id)[operation]({ amount }),
    count: async (id) => (await runtime.ref(Counter, id).snapshot()).count,
    close,
  }
})
