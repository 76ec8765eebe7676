// No actors: BEGIN; SELECT ... FOR UPDATE; UPDATE; COMMIT on a JSON column, with prepared statements.
import { DatabaseSync } from "node:sqlite"
import mysql from "mysql2/promise"
import pg from "pg"
import { defer, main, POOL_SIZE } from "../harness.mjs"
import { closedLoop } from "../load.mjs"

const drivers = {
  sqlite(path, { synchronous }) {
    const db = new DatabaseSync(path)
    defer(() => db.close())
    db.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = ${synchronous};
      CREATE TABLE counters (id TEXT PRIMARY KEY, state TEXT NOT NULL)`)
    const begin = db.prepare("BEGIN IMMEDIATE")
    const select = db.prepare("SELECT state FROM counters WHERE id = ?")
    const insert = db.prepare("INSERT INTO counters (state, id) VALUES (?, ?)")
    const update = db.prepare("UPDATE counters SET state = ? WHERE id = ?")
    const commit = db.prepare("COMMIT")
    return {
      increment(id, amount) {
        begin.run()
        const row = select.get(id)
        const state = row ? JSON.parse(row.state) : { count: 0 }
        state.count += amount
        const write = row ? update : insert
        write.run(JSON.stringify(state), id)
        commit.run()
        return state.count
      },
      total: () => db.prepare("SELECT sum(state ->> 'count') AS total FROM counters").get().total,
    }
  },

  async postgresql(connectionString) {
    const pool = new pg.Pool({ connectionString, max: POOL_SIZE }).on("error", () => {})
    defer(() => pool.end())
    await pool.query("CREATE TABLE counters (id text PRIMARY KEY, state jsonb NOT NULL)")
    const select = { name: "select", text: "SELECT state FROM counters WHERE id = $1 FOR UPDATE" }
    const insert = { name: "insert", text: "INSERT INTO counters (state, id) VALUES ($1, $2)" }
    const update = { name: "update", text: "UPDATE counters SET state = $1 WHERE id = $2" }
    return {
      async increment(id, amount) {
        const client = await pool.connect()
        try {
          await client.query("BEGIN")
          const [row] = (await client.query({ ...select, values: [id] })).rows
          const state = row?.state ?? { count: 0 }
          state.count += amount
          await client.query({ ...(row ? update : insert), values: [JSON.stringify(state), id] })
          await client.query("COMMIT")
          return state.count
        } finally {
          client.release()
        }
      },
      total: async () =>
        (await pool.query("SELECT sum((state ->> 'count')::int) AS total FROM counters")).rows[0].total,
    }
  },

  async mysql(uri) {
    const pool = mysql.createPool({ uri, connectionLimit: POOL_SIZE })
    defer(() => pool.end())
    // Under REPEATABLE READ, locking a missing row takes a gap lock and concurrent inserts deadlock.
    pool.pool.on("connection", (connection) =>
      connection.query("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"),
    )
    await pool.query("CREATE TABLE counters (id VARCHAR(64) PRIMARY KEY, state JSON NOT NULL)")
    const insert = "INSERT INTO counters (state, id) VALUES (?, ?)"
    const update = "UPDATE counters SET state = ? WHERE id = ?"
    return {
      async increment(id, amount) {
        const connection = await pool.getConnection()
        try {
          await connection.query("BEGIN")
          const [[row]] = await connection.execute("SELECT state FROM counters WHERE id = ? FOR UPDATE", [id])
          const state = row?.state ?? { count: 0 }
          state.count += amount
          await connection.execute(row ? update : insert, [JSON.stringify(state), id])
          await connection.query("COMMIT")
          return state.count
        } finally {
          connection.release()
        }
      },
      total: async () => (await pool.query("SELECT sum(state ->> '$.count') AS total FROM counters"))[0][0].total,
    }
  },
}

await main({ driver: "row-lock", databases: Object.keys(drivers) }, async (options) =>
  closedLoop(options, await drivers[options.db](options.url, options)),
)
