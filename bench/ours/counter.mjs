// The counter workload on the built package, for either API.
import { main } from "../harness.mjs"
import { closedLoop } from "../load.mjs"

const READS_AT_ONCE = 64

/**
 * `open({ db, url, awaits, roles })` resolves with `{ increment(id, amount), count(id), close() }`.
 * The totals are read by a second runtime after the first has closed, so they come from the database and no cache.
 */
export function driveCounter(driver, open) {
  const flags = { handler: "plain", roles: "on" }
  return main({ driver, databases: ["sqlite", "postgresql", "mysql"], flags }, async (options) => {
    const settings = { db: options.db, url: options.url, awaits: options.handler === "awaits" }
    const writer = await open({ ...settings, roles: options.roles === "on" })
    return closedLoop(options, {
      increment: writer.increment,
      async total(ids) {
        await writer.close()
        const reader = await open({ ...settings, roles: false })
        let sum = 0
        for (let start = 0; start < ids.length; start += READS_AT_ONCE) {
          const counts = await Promise.all(ids.slice(start, start + READS_AT_ONCE).map((id) => reader.count(id)))
          for (const count of counts) sum += count
        }
        await reader.close()
        return sum
      },
    })
  })
}
