// Effect Cluster: one runner, persisted messages, and the state written in the reply's transaction.
import * as NodeCrypto from "@effect/platform-node/NodeCrypto"
import { MysqlClient } from "@effect/sql-mysql2"
import { PgClient } from "@effect/sql-pg"
import { SqliteClient } from "@effect/sql-sqlite-node"
import { Effect, Layer, ManagedRuntime, Redacted, References, Schema } from "effect"
import { ClusterSchema, Entity, SingleRunner } from "effect/cluster"
import { Rpc } from "effect/rpc"
import { SqlClient } from "effect/sql"
import { defer, main, POOL_SIZE } from "../harness.mjs"
import { closedLoop } from "../load.mjs"

const clients = {
  sqlite: (filename) => SqliteClient.layer({ filename }),
  postgresql: (url) => PgClient.layer({ url: Redacted.make(url), maxConnections: POOL_SIZE }),
  mysql: (url) => MysqlClient.layer({ url: Redacted.make(url), maxConnections: POOL_SIZE }),
}

const Counter = Entity.make("Counter", [
  Rpc.make("increment", { payload: { amount: Schema.Number }, success: Schema.Number }),
])
  .annotateRpcs(ClusterSchema.Persisted, true)
  .annotateRpcs(ClusterSchema.WithTransaction, true)

// The count is loaded once per activation and then kept in memory, so a turn adds one write.
const CounterLive = Counter.toLayer(
  Effect.gen(function* () {
    const sql = yield* SqlClient.SqlClient
    const { entityId: id } = yield* Entity.CurrentAddress
    let [stored] = yield* sql`SELECT count FROM counters WHERE id = ${id}`
    return {
      increment: Effect.fnUntraced(function* ({ payload }) {
        const count = (stored?.count ?? 0) + payload.amount
        yield* stored
          ? sql`UPDATE counters SET count = ${count} WHERE id = ${id}`
          : sql`INSERT INTO counters (id, count) VALUES (${id}, ${count})`
        stored = { count }
        return count
      }, Effect.orDie),
    }
  }),
)

const about = { driver: "effect-cluster", databases: Object.keys(clients), flags: { poll: "10000" } }

await main(about, async (options) => {
  const shardingConfig = {
    entityMessagePollInterval: Number(options.poll),
    entityReplyPollInterval: 10,
    refreshAssignmentsInterval: 200,
    maxResidentEntities: "unbounded",
    simulateRemoteSerialization: false,
  }
  const runtime = ManagedRuntime.make(
    CounterLive.pipe(
      Layer.provideMerge(SingleRunner.layer({ shardingConfig })),
      Layer.provideMerge(clients[options.db](options.url)),
      Layer.provide(NodeCrypto.layer),
      Layer.provideMerge(Layer.succeed(References.TracerEnabled, false)),
      Layer.provideMerge(Layer.succeed(References.MinimumLogLevel, "Error")),
    ),
  )
  defer(() => runtime.dispose())

  const sql = await runtime.runPromise(Effect.service(SqlClient.SqlClient))
  const query = (text) => runtime.runPromise(sql.unsafe(text))
  if (options.db === "sqlite") await query(`PRAGMA synchronous = ${options.synchronous}`)
  await query("CREATE TABLE counters (id VARCHAR(64) PRIMARY KEY, count INTEGER NOT NULL)")

  const counter = await runtime.runPromise(Counter.client)
  return closedLoop(options, {
    increment: (id, amount) => runtime.runPromise(counter(id).increment({ amount })),
    total: async () => (await query("SELECT sum(count) AS total FROM counters"))[0].total,
  })
})
