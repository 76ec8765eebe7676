import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { countFlag, optional, switchFlag } from "../flags.ts"
import { CommandFailed, print, printJson, progress, unlessStopped } from "../Invocation.ts"

const CONCURRENCY = 64
const BUYERS_PER_SEAT = 1.25

const figure = (value: number): string => value.toLocaleString("en-US")

export const quickstart = Command.make(
  "quickstart",
  {
    seats: optional(countFlag("seats", 1_000_000), "Seats on sale (default: 4,000)"),
    processes: optional(countFlag("processes", 16), "Selling processes (default: 3)"),
    json: switchFlag("json", "Print the result as JSON"),
  },
  Effect.fnUntraced(function* ({ seats = 4_000, processes = 3, json }) {
    const buyers = Math.ceil((seats * BUYERS_PER_SEAT) / processes)
    yield* progress(
      `${figure(buyers * processes)} buyers race for ${figure(seats)} seats: ` +
        `one actor, ${processes} ${processes === 1 ? "process" : "processes"}, one temporary SQLite file.`,
    )
    const { sale } = yield* Effect.promise(() => import("../quickstart/sale.ts"))
    const result = yield* unlessStopped(sale(seats, processes, { buyers, concurrency: CONCURRENCY }))
    const row = (label: string, value: number, note: string) =>
      `  ${label.padEnd(12)}${figure(value).padStart(9)}  ${note}`
    const report = [
      "",
      row("Sold", result.sold, `by process: ${result.soldByProcess.map(figure).join(" + ")}`),
      row("Turned away", result.turnedAway, "with a typed SoldOut error"),
      row("Oversold", result.oversold, "tickets for a seat that is taken or does not exist"),
      row("Unsold", result.unsold, "seats that nobody holds"),
      row("Lost", result.lost, "sales missing from the file after the sellers were killed"),
      "",
      `${figure(result.callsPerSecond)} calls per second (${figure(result.calls)} in ${result.seconds.toFixed(2)} s), ` +
        "each flushed to disk before its answer.",
    ]
    yield* json ? printJson(result) : print(report.join("\n"))
    if (!result.passed) return yield* new CommandFailed({ message: "The tickets do not match the seats." })
  }),
).pipe(Command.withDescription("Sell a show's seats to racing buyers, and check the result. Needs no configuration"))
