// Warm calls, with `--large yes` beside 1,000,000 messages, 100,000 actors, their future reminders and a blocked mailbox.
import { defer } from "../../harness.mjs"
import { closedLoop } from "../../load.mjs"
import { seedStatements } from "../administration/seed.mjs"
import { Counter, openRuntime, range, scenario, storedTotal } from "./runtime.mjs"

const DAY = 86_400_000

class Account extends Counter {
  static actorType = "Account"
}

async function grow(runtime, db) {
  const tomorrow = Date.now() + DAY
  const statements = [
    ...seedStatements(db, 1_000_000, DAY),
    `UPDATE solid_objects_instances SET available_at = ${tomorrow}, due_at = ${tomorrow} WHERE due_at IS NOT NULL`,
    // The seed's own writes are not part of what is measured.
    ...{ sqlite: ["PRAGMA wal_checkpoint(TRUNCATE)"], postgresql: ["VACUUM", "CHECKPOINT"], mysql: [] }[db],
  ]
  for (const statement of statements) await runtime.database.connection((connection) => connection.run(statement))
  const { send } = runtime.ref(Counter, "blocked")
  await send.with({ delayMilliseconds: DAY }).increment({ amount: 1 })
  await Promise.all(range(9_999).map(() => send.increment({ amount: 1 })))
}

await scenario("growth", { large: "yes" }, async (options) => {
  const { runtime, start, close } = await openRuntime(options, [Counter, Account])
  defer(close)
  if (options.large === "yes") await grow(runtime, options.db)
  start()
  return closedLoop(options, {
    increment: (id, amount) => runtime.ref(Counter, id).increment({ amount }),
    total: (ids) => storedTotal(runtime, Counter, ids),
  })
})
