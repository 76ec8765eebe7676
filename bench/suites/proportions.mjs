// Features at a small and a large size, through both APIs: the cost of one item should not grow with their number.
// They run on the behaviour suite's drivers, which give both APIs one shape.
import { startTable } from "../table.mjs"
import { number } from "../verdicts.mjs"

export default async function run(bench, options) {
  const printRow = startTable({
    Database: -10,
    API: -7,
    Work: -30,
    Small: 6,
    "Small ms": 8,
    Large: 6,
    "Large ms": 8,
    "µs each": 8,
  })
  for (const db of options.database) {
    for (const api of options.api) {
      const { timings } = await bench.ours("proportions/main", { db, api, only: options.row?.[0] ?? "" })
      for (const { name, sizes, milliseconds } of timings) {
        const figures = sizes.flatMap((size, index) => [number(size), number(milliseconds[index], 1)])
        printRow([db, api, name, ...figures, number((1_000 * milliseconds[1]) / sizes[1], 1)])
      }
    }
  }
}
