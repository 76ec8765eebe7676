import { expect } from "@effect/vitest"
import { behaviour } from "../behaviour/harness.ts"
import { entriesOf, Journal, range } from "../behaviour/journal.ts"
import { faults, faultySql } from "../support/faultySql.ts"

const MIB = 1_048_576
const patiently = { timeoutMilliseconds: 25_000 }

behaviour("batches", (it) => {
  it(
    "values at the default limits, from many callers at once, fit every database",
    async (world) => {
      const Large = {
        type: "Large",
        state: { text: "" },
        operations: { keep: ({ text }, { state }) => ((state.text = text.repeat(5)), text) },
      }
      const text = "é".repeat(MIB / 2 - 8)
      const { ref } = await world.start({ actors: [Large], roles: false })
      const results = await Promise.all(range(6).map((id) => ref(Large, id).keep({ text }, patiently)))
      expect(results.map((result) => result === text)).toEqual(Array(6).fill(true))
      const reader = await world.start({ actors: [Large], roles: false })
      expect((await reader.ref(Large, 5).snapshot()).text === text.repeat(5)).toBe(true)
    },
    { apis: ["promise"] },
  )

  it(
    "while commits are refused, lost or unanswered in two runtimes, every call is applied once and in order",
    async (world) => {
      const rules = []
      const start = (roles) => {
        const sql = faultySql()
        for (const [fault, period] of [
          [faults.replyLost, 4],
          [faults.down, 7],
          [faults.busy, 5],
        ] as const) {
          let commits = 0
          rules.push(
            sql.inject(
              ({ commits: ends, text }) => ends && text.includes("ENTRY") && ++commits % period === 0,
              fault,
              4,
            ),
          )
        }
        return world.start({ actors: [Journal], roles, through: sql.layer })
      }
      const runtimes = await Promise.all([start(true), start(false)])
      await Promise.all(range(3).map((id) => runtimes[0].ref(Journal, id).size()))
      const caller = async (number) => {
        const book = runtimes[number % 2].ref(Journal, number % 3)
        const placed = []
        for (const step of range(8)) {
          const entry = `ENTRY ${number} ${step}`
          placed.push([entry, await book[(number + step) % 3 ? "write" : "writeSlowly"]({ entry }, patiently)])
        }
        return placed
      }
      const placements = await Promise.all(range(6).map(caller))
      const books = await Promise.all(range(3).map((id) => entriesOf(runtimes[0].ref(Journal, id))))
      expect(books.map(({ length }) => length)).toEqual([16, 16, 16])
      for (const [number, placed] of placements.entries())
        for (const [entry, position] of placed) expect(books[number % 3][position - 1]).toBe(entry)
      expect(rules.filter(({ hits }) => hits > 0).length).toBeGreaterThanOrEqual(3)
    },
    { apis: ["effect"] },
  )
})

behaviour("reads that are asked for together", (it) => {
  it("each get their own row, or none", async (world) => {
    const Box = { type: "Box", state: { held: -1 }, operations: { put: ({ n }, { state }) => (state.held = n) } }
    const runtime = await world.start({ actors: [Box] })
    const numbers = Array.from({ length: 150 }, (_, n) => n)
    const even = numbers.filter((n) => n % 2 === 0)
    const sent = await Promise.all(even.map((n) => runtime.ref(Box, n).send.put({ n })))
    expect(await Promise.all([...sent, sent[0]!].map((message) => message.wait()))).toEqual([...even, 0])
    const snapshots = await Promise.all(numbers.map((n) => runtime.ref(Box, n).snapshot()))
    expect(snapshots.map(({ held }) => held)).toEqual(numbers.map((n) => (n % 2 === 0 ? n : -1)))
  })
})
