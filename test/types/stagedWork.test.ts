import { spawnSync } from "node:child_process"
import { join } from "node:path"
import { expect, test } from "vitest"

test("a wrong effect, callback, commit action, reminder or sendTo does not compile", { timeout: 90_000 }, () => {
  const compiler = join(import.meta.dirname, "../../node_modules/typescript/bin/tsc")
  const { stdout, status } = spawnSync(process.execPath, [compiler, "-p", import.meta.dirname], { encoding: "utf8" })
  expect({ stdout, status }).toEqual({ stdout: "", status: 0 })
})
