import type { ActorSpec } from "./harness.ts"

/** An actor that keeps what it is told, in order. `write` never suspends, and `writeSlowly` waits at the gate. */
export const journal = (gate?: { pass(): Promise<void> }, more: Partial<ActorSpec> = {}): ActorSpec => ({
  type: "Journal",
  state: { entries: [] },
  queries: { size: ({ state }) => state.entries.length },
  ...more,
  operations: {
    write: ({ entry = "entry" }, { state }) => state.entries.push(entry),
    async writeSlowly({ entry = "slow" }, { state }) {
      await gate?.pass()
      return state.entries.push(entry)
    },
    refuse(_, self) {
      self.state.entries.push("refused")
      self.reject("not_today", { message: "Not today", details: { retryIn: 3 } })
    },
    explode(_, { state }) {
      state.entries.push("exploded")
      throw new RangeError("It broke")
    },
    ...more.operations,
  },
})

export const Journal = journal()

export const entriesOf = async (reference) => (await reference.snapshot()).entries

export const range = (length: number) => Array.from({ length }, (_, index) => index)

export const inAnHour = () => new Date(Date.now() + 3_600_000)
