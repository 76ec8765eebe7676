import { Effect, Layer } from "effect"
import { SqlClient } from "effect/sql/SqlClient"
import { ConnectionError, LockTimeoutError, SqlError } from "effect/sql/SqlError"

export interface Seen {
  readonly sql: string
  readonly parameters: ReadonlyArray<unknown>
  /** The statements and values of its transaction so far. */
  readonly text: string
  /** Whether it makes writes durable: a COMMIT, or a write outside a transaction. */
  readonly commits: boolean
}

/** What happens in place of a statement. `run` is the statement itself. */
type Fault = (run: Effect.Effect<unknown, SqlError>) => Effect.Effect<unknown, SqlError>

const failing = (Reason) => Effect.fail(new SqlError({ reason: new Reason({ cause: new Error("An injected fault") }) }))

export const faults = {
  down: () => failing(ConnectionError),
  busy: () => failing(LockTimeoutError),
  replyLost: (run) => Effect.andThen(run, failing(ConnectionError)),
  heldAt: (gate) => (run) => Effect.andThen(Effect.promise(gate.pass), run),
}

/** Matches the commit of a transaction that wrote this text. */
export const commitOf = (marker: string) => (seen: Seen) => seen.commits && seen.text.includes(marker)

/** Records and disturbs the statements on the connections that a `SqlClient` lends. `setUp` runs on each first. */
export function faultySql(setUp: ReadonlyArray<string> = []) {
  const seen: Array<Seen> = []
  const rules = new Set<{ matches: (seen: Seen) => boolean; fault: Fault; times: number; hits: number }>()

  function watch(connection) {
    let transaction: string | undefined
    const intercept =
      (method) =>
      (sql, parameters, ...rest) =>
        Effect.suspend(() => {
          if (/(?:^|;)BEGIN\b/.test(sql)) transaction = ""
          const text = `${transaction ?? ""}${sql} ${JSON.stringify(parameters)}\n`
          const ends = /(?:^|;)(?:COMMIT|ROLLBACK)$/.test(sql)
          const writes = /\b(?:INSERT|DELETE)\b|\bUPDATE\b.*\bSET\b/s.test(sql)
          const statement = {
            sql,
            parameters,
            text,
            commits: ends ? sql.endsWith("COMMIT") : transaction === undefined && writes,
          }
          if (transaction !== undefined) transaction = ends ? undefined : text
          seen.push(statement)
          const run = connection[method](sql, parameters, ...rest)
          // A transaction on a connection that was really lost ends by itself.
          const rule =
            sql === "ROLLBACK"
              ? undefined
              : [...rules].find(({ matches, hits, times }) => hits < times && matches(statement))
          return rule ? (rule.hits++, rule.fault(run)) : run
        })
    return new Proxy(connection, {
      get: (_, name) => (String(name).startsWith("execute") ? intercept(name) : connection[name]),
    })
  }

  const wrap = (sql) => {
    const reserve = sql.reserve.pipe(
      Effect.tap((connection: any) => Effect.forEach(setUp, (text) => connection.executeUnprepared(text, []))),
      Effect.map(watch),
    )
    return new Proxy(sql, { get: (_, name) => (name === "reserve" ? reserve : sql[name]) })
  }

  return {
    seen,
    /** Wraps the `SqlClient` that it is provided with. */
    layer: Layer.effect(SqlClient, SqlClient.useSync(wrap)),
    inject(matches: (seen: Seen) => boolean, fault: Fault, times = 1) {
      const rule = { matches, fault, times, hits: 0, lift: () => void rules.delete(rule) }
      rules.add(rule)
      return rule
    },
  }
}
