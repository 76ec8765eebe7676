import { describe, expect, it } from "vitest"
import { runScript } from "../runScript.ts"
import type { Sabotage } from "./sabotage.ts"
import { replayCommand, simulate } from "./simulate.ts"

const SEEDS = 200

const command = (...args: Array<string>) => runScript("simulation/main.ts", ...args)

function traceOf(seed: number) {
  const lines: Array<string> = []
  simulate(seed, { trace: (line) => lines.push(line) })
  return lines.join("\n")
}

const rulesBrokenBy = (sabotage: Sabotage) =>
  [1, 2, 3, 4].flatMap((seed) => simulate(seed, { sabotage }).violations.map(({ rule }) => rule))

describe("the simulation", { timeout: 300_000 }, () => {
  it(`passes ${SEEDS} seeds, in which every kind of fault fires`, async () => {
    const { code, output } = await command("--seeds", String(SEEDS))
    expect(code, output).toBe(0)
    const faults = ["crash", "pause", "shutdown", "clock jump", "wake-up lost", "refused", "commit reply lost"]
    const reached = ["SyncEnqueueTimeout", "MailboxFull", "delivered", "reminded", "effectEnded", "retried", "pruned"]
    for (const name of [...faults, ...reached]) expect(output).toMatch(new RegExp(`[(,] ?${name} \\d`))
  })

  it("gives the same trace for the same seed, in this process and in another", async () => {
    const trace = traceOf(7)
    expect(traceOf(8)).not.toBe(trace)
    expect(traceOf(7)).toBe(trace)
    const { output } = await command("--from", "7", "--seeds", "1", "--trace")
    expect(output.slice(0, trace.length)).toBe(trace)
  })

  it("catches a removed fence", () => {
    expect(rulesBrokenBy("removed-fence")).toEqual(expect.arrayContaining(["fence", "serial"]))
  })

  it("catches an answer given before its commit", () => {
    expect(rulesBrokenBy("early-answer")).toContain("early")
  })

  it("prints the command that replays a failure", async () => {
    const { code, output } = await command("--from", "2", "--seeds", "1", "--sabotage", "early-answer")
    expect(code).toBe(1)
    expect(output).toContain(replayCommand(2, { sabotage: "early-answer" }))
  })
})
