import * as Effect from "effect/Effect"
import { expect, it } from "vitest"
import { loadPeer } from "../../src/drivers/optionalPeer.ts"

it("names the command that installs a missing driver", async () => {
  const name = "an-absent-driver"
  await expect(Effect.runPromise(loadPeer(name, () => import(name)))).rejects.toThrow(
    "is not installed. Run: npm install an-absent-driver",
  )
})
