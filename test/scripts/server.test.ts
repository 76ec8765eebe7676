import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, readdirSync, rmSync, chmodSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { startServer } from "../../scripts/servers/server.ts"
import { families, query } from "../support/databases.ts"

const poll = { timeout: 20_000 }

it.each(families.filter((family) => family !== "sqlite"))(
  "brings %s back on the same port and data after a stop and after a crash",
  { timeout: 180_000 },
  async (family) => {
    const server = await startServer(family, { durable: false })
    onTestFinished(() => server.close())
    const database = { family, url: server.url }
    await query(database, "CREATE TABLE seats (id INTEGER)")
    for (const [id, end] of (["stop", "crash"] as const).entries()) {
      await query(database, `INSERT INTO seats VALUES (${id})`)
      await server[end]()
      await expect(query(database, "SELECT 1")).rejects.toMatchObject({ _tag: "SqlError" })
      await server.restart()
    }
    expect(await query(database, "SELECT id FROM seats ORDER BY id")).toEqual([{ id: 0 }, { id: 1 }])
  },
)

it.skipIf(!families.includes("postgresql"))("leaves no server and no data when its owner is killed", async () => {
  const directory = mkdtempSync(join(tmpdir(), "solid-objects-owner-"))
  chmodSync(directory, 0o755)
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }))
  const program = `
    import { startServer } from "./server.ts"
    console.log((await startServer("postgresql", { durable: false })).url)`
  const owner = spawn(process.execPath, ["--input-type=module", "--eval", program], {
    cwd: join(import.meta.dirname, "../../scripts/servers"),
    env: { ...process.env, TMPDIR: directory },
    stdio: ["ignore", "pipe", "inherit"],
  })
  onTestFinished(() => void owner.kill("SIGKILL"))
  const database = { family: "postgresql", url: String(await once(owner.stdout, "data")).trim() } as const
  expect(await query(database, "SELECT 1 AS up")).toEqual([{ up: 1 }])

  owner.kill("SIGKILL")

  await expect.poll(() => readdirSync(directory), poll).toEqual([])
  await expect(query(database, "SELECT 1")).rejects.toMatchObject({ reason: { cause: { code: "ECONNREFUSED" } } })
})
