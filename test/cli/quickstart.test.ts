import { mkdtemp, readdir, rm } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { audit } from "../../src/cli/quickstart/audit.ts"
import { main, startNode } from "./support.ts"

async function startQuickstart(...args: Array<string>) {
  const folder = await mkdtemp(join(tmpdir(), "solid-objects-temporary-"))
  onTestFinished(() => rm(folder, { recursive: true, force: true }))
  const env = { TMPDIR: folder, NODE_COMPILE_CACHE: join(tmpdir(), "node-compile-cache") }
  return { ...startNode([main, "quickstart", ...args], { env }), files: () => readdir(folder, { recursive: true }) }
}

describe("quickstart", { timeout: 100_000 }, () => {
  it("sells every seat once from several processes, and leaves no file", async () => {
    const { ended, files } = await startQuickstart("--seats", "200", "--processes", "2", "--json")
    const { code, stdout, stderr } = await ended
    expect(code, stderr).toBe(0)
    const result = JSON.parse(stdout)
    expect(result).toMatchObject({ sold: 200, turnedAway: 50, oversold: 0, unsold: 0, lost: 0, calls: 250 })
    expect(result.soldByProcess).toHaveLength(2)
    expect(Math.min(...result.soldByProcess)).toBeGreaterThanOrEqual(75)
    expect(await files()).toEqual([])
  })

  it("cleans up when it is stopped", async () => {
    const { child, ended, files } = await startQuickstart("--seats", "1000000", "--processes", "1")
    await vi.waitFor(async () => expect((await files()).join()).toContain("theatre.sqlite"), 60_000)
    child.kill("SIGINT")
    expect(await ended).toMatchObject({ code: 130, stdout: "" })
    expect(await files()).toEqual([])
  })

  it.each([
    ["a seat sold twice", [1, 2, 2, 3], 4, { oversold: 1 }],
    ["a seat that does not exist", [1, 2, 3, 4], 4, { oversold: 1 }],
    ["a buyer turned away from a free seat", [1, 2, null], 2, { unsold: 1 }],
    ["a sale that was not stored", [1, 2, 3], 2, { lost: 1 }],
  ])("fails its audit on %s", (_, answers, stored, fault) => {
    expect(audit(3, answers, stored)).toMatchObject({ oversold: 0, unsold: 0, lost: 0, ...fault, passed: false })
  })

  it("tells an old Node so in one line", async () => {
    const pretend = 'data:text/javascript,Object.defineProperty(process.versions, "node", { value: "20.1.0" })'
    const { code, stdout, stderr } = await startNode(["--import", pretend, main, "quickstart"]).ended
    expect({ code, stdout }).toEqual({ code: 1, stdout: "" })
    expect(stderr).toMatch(/^solid-objects needs Node\.js 24 or newer.*\n$/)
  })
})
