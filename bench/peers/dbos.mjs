// DBOS: one workflow with one transactional step per call. The row lock orders calls to one identity.
import { DBOS } from "@dbos-inc/dbos-sdk"
import { PostgresDataSource } from "@dbos-inc/postgres-datasource"
import pg from "pg"
import { defer, main, POOL_SIZE } from "../harness.mjs"
import { closedLoop } from "../load.mjs"

await main({ driver: "dbos", databases: ["postgresql"] }, async (options) => {
  const url = options.url
  const admin = new pg.Client(url)
  await admin.connect()
  defer(() => admin.end())
  await admin.query("CREATE TABLE counters (id text PRIMARY KEY, count integer NOT NULL)")

  const { host, port, user, password, database } = admin
  const connection = { host, port, user, password, database, max: POOL_SIZE, onnotice() {} }
  const source = new PostgresDataSource("counters", connection)
  const step = source.registerTransaction(
    async (id, amount) => {
      const [row] = await source.client`
        INSERT INTO counters (id, count) VALUES (${id}, ${amount})
        ON CONFLICT (id) DO UPDATE SET count = counters.count + excluded.count RETURNING count`
      return row.count
    },
    { name: "add" },
  )
  const increment = DBOS.registerWorkflow((id, amount) => step(id, amount), { name: "increment" })

  DBOS.setConfig({
    name: "peer",
    systemDatabaseUrl: url,
    systemDatabasePoolSize: POOL_SIZE,
    runAdminServer: false, // it would listen on every interface
    enableOTLP: false,
    logLevel: "error",
  })
  await PostgresDataSource.initializeDBOSSchema(connection)
  await DBOS.launch()
  defer(() => DBOS.shutdown())

  return closedLoop(options, {
    increment,
    total: async () => (await admin.query("SELECT sum(count) AS total FROM counters")).rows[0].total,
  })
})
