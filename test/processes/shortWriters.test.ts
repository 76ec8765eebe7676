import { execFile } from "node:child_process"
import { promisify } from "node:util"
import { expect, it } from "vitest"
import { open, scratchFor } from "../drivers/support.ts"
import { Counter, installed, running } from "../promise/runtimes.ts"

const WRITERS = 6
const SENDS = 10

// Each life opens the file, sends and closes it, as a script or a request handler does.
const writer = `
  import { Actor, createRuntime } from "solid-objects"
  import { sqlite } from "solid-objects/database/sqlite"
  class Counter extends Actor { static actorType = "Counter"; count = 0; add() {} }
  for (let life = 0; life < ${SENDS}; life++) {
    const runtime = createRuntime({ database: sqlite({ path: process.argv[1] }), authorizeMessage: () => true })
    await runtime.install()
    await runtime.ref(Counter, life % 2).send.add()
    await runtime.close()
  }`

it(
  "one worker and many short-lived writers share a SQLite file without a lock error",
  { timeout: 80_000 },
  async () => {
    const scratch = await scratchFor("sqlite")
    const worker = await installed({ database: open(scratch) })
    running(worker.register(Counter))
    const preload = new URL("./fromSource.ts", import.meta.url).href
    const write = () =>
      promisify(execFile)(process.execPath, ["--import", preload, "--input-type=module", "-e", writer, scratch.url])
    const outputs = await Promise.all(Array.from({ length: WRITERS }, write))
    expect(outputs.map(({ stderr }) => stderr).join("")).not.toMatch(/locked|busy|timeout|failed/i)
    const counts = () => Promise.all([0, 1].map(async (id) => (await worker.ref(Counter, id).snapshot()).count))
    await expect.poll(counts, { timeout: 20_000 }).toEqual(Array(2).fill((WRITERS * SENDS) / 2))
  },
)
