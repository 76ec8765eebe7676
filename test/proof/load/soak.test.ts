import { expect, it } from "vitest"
import { runScript } from "../runScript.ts"
import { growth } from "./gauges.ts"

it("stays flat under load, restarts and overload", { timeout: 300_000 }, async () => {
  const { code, output } = await runScript("load/main.ts", "--seconds", "2", "--cycles", "8", "--waves", "4")
  expect(code, output).toBe(0)
})

it("reports a gauge that keeps rising", () => {
  const readings = [0, 1, 2, 3].map((step) => ({ heapMiB: 40, fibers: step * 50, listeners: 3, descriptors: 20 }))
  expect(growth("leak", readings)).toEqual(["leak: fibers 50 -> 150"])
})
