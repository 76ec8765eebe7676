import { execFile } from "node:child_process"
import { promisify } from "node:util"
import { gzipSync } from "node:zlib"
import { expect, it } from "vitest"
import { bundleClient } from "./bundle.ts"

it("the browser entry point has no bare specifier, and is under 5 KB gzipped with no minifier", async () => {
  const code = await bundleClient()
  expect(code).not.toMatch(/^import\b|\bimport\(/m)
  expect(code).toContain("SolidObjectsComponentRegistry")
  expect(gzipSync(code).length).toBeLessThan(5_000)
})

it("the main entry points load no socket, HTTP or signals code, and say how to get signals", async () => {
  const script = `
    import { registerHooks } from "node:module"
    const loaded = []
    registerHooks({ load: (url, context, next) => (loaded.push(url), next(url, context)) })
    const { Actor, createRuntime } = await import("solid-objects")
    const { sqlite } = await import("solid-objects/database/sqlite")
    await import("solid-objects/effect")
    class Room extends Actor { static actorType = "Room" }
    try { createRuntime({ database: sqlite({ path: ":memory:" }) }).ref(Room, "a").live } catch (error) { loaded.push(error.message) }
    console.log(loaded.join("\\n"))`
  const preload = new URL("../processes/fromSource.ts", import.meta.url).href
  const { stdout } = await promisify(execFile)(process.execPath, [
    "--import",
    preload,
    "--input-type=module",
    "-e",
    script,
  ])
  expect(stdout).toContain("realtime/Realtime.ts")
  expect(stdout).toContain('needs import "solid-objects/signals"')
  // effect/Schema itself loads the data types of effect/http, such as Headers.
  expect(stdout.match(/node_modules\/(ws\/|signal-polyfill\/|effect\/dist\/(http\/Http|socket\/)).*/g)).toBeNull()
})
