// One in-memory SQLite database behind any number of connections. A statement takes virtual time to arrive and to be
// answered, and a transaction keeps every other connection waiting.
import * as Effect from "effect/Effect"
import { classifySqliteError, LockTimeoutError, SqlError } from "effect/sql/SqlError"
import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite"
import { connectionLost, type Execute, refusal, type Rows, sqlClientLayer } from "../sqlClient.ts"
import type { Machine, World } from "./world.ts"

// Seeds share the database and its prepared statements, and each starts by emptying it.
const sqlite = new DatabaseSync(":memory:")
const prepared = new Map<string, StatementSync>()

const prepare = (sql: string) => prepared.get(sql) ?? prepared.set(sql, sqlite.prepare(sql)).get(sql)!

function run(sql: string, parameters: ReadonlyArray<unknown> = []): Effect.Effect<Rows, SqlError> {
  try {
    return Effect.succeed(prepare(sql).all(...(parameters as Array<SQLInputValue>)))
  } catch (error) {
    const cause = Object.assign(error as Error, { errno: (error as { errcode?: number }).errcode })
    return Effect.fail(new SqlError({ reason: classifySqliteError(cause, {}) }))
  }
}

/** The harness's own way in: no time, no locks and no faults. */
export const DirectSql = sqlClientLayer(
  "sqlite",
  Effect.succeed((sql, parameters) => Effect.suspend(() => run(sql, parameters))),
)

export type StatementFault = "refused" | "request lost" | "reply lost" | "reply late"

interface Link {
  readonly machine: Machine
  isLost: boolean
  /** It carries a transaction whose COMMIT was already acknowledged. */
  readonly isDetached?: boolean
}

/** Longer than the engine waits for an answer. */
const SILENCE = 2_200

export class SimulatedDatabase {
  /** How much of the history is committed. */
  committed = 0
  /** A sabotage: a COMMIT is acknowledged first, and carried out a moment later. */
  acknowledgesEarly = false
  /** Decides the fate of a statement as it arrives. */
  faultFor: (machine: Machine, sql: string) => StatementFault | undefined = () => undefined
  onStatement: (machine: Machine, sql: string, parameters: ReadonlyArray<unknown>) => void = () => {}
  private readonly world: World
  private readonly latency: number
  private holder: Link | undefined = undefined
  private readonly waiting: Array<() => void> = []

  constructor(world: World, latency: number) {
    this.world = world
    this.latency = latency
  }

  get isFree(): boolean {
    return this.holder === undefined
  }

  connect(machine: Machine) {
    return Effect.map(
      Effect.acquireRelease(
        Effect.sync((): Link => ({ machine, isLost: false })),
        (link) => Effect.sync(() => this.close(link)),
      ),
      (link): Execute =>
        (sql, parameters) =>
          // Reading or setting the busy timeout reaches no table.
          sql.startsWith("PRAGMA")
            ? Effect.succeed([])
            : Effect.callback((resume) => this.arrive(link, sql, parameters, resume)),
    )
  }

  /** Rolls back what a dead process left open, or with no argument what anyone did. */
  disconnect(machine = this.holder?.machine): void {
    if (this.holder && this.holder.machine === machine) this.close(this.holder)
  }

  private close(link: Link): void {
    link.isLost = true
    if (this.holder !== link) return
    run("ROLLBACK")
    this.release()
  }

  private release(): void {
    this.holder = undefined
    for (const retry of this.waiting.splice(0)) this.world.after(this.world.dice.next() * 0.05, retry)
  }

  private arrive(
    link: Link,
    sql: string,
    parameters: ReadonlyArray<unknown>,
    resume: (answer: Effect.Effect<Rows, SqlError>) => void,
  ): void {
    const { machine } = link
    const { dice } = this.world
    const answer = (result: Effect.Effect<Rows, SqlError>, delay = 0) =>
      void machine.after(delay + dice.next() * this.latency, () => resume(result))
    if (link.isLost || machine.crashed) return answer(Effect.fail(connectionLost()))
    if (this.holder && this.holder !== link) {
      if (sql === "BEGIN IMMEDIATE" && dice.chance(0.05))
        return answer(Effect.fail(new SqlError({ reason: new LockTimeoutError({ cause: undefined }) })))
      return void this.waiting.push(() => this.arrive(link, sql, parameters, resume))
    }
    const fault = this.faultFor(machine, sql)
    if (fault === "refused") return answer(Effect.fail(refusal()))
    if (fault === "request lost" || machine.crashed) return (this.close(link), answer(Effect.fail(connectionLost())))

    if (sql === "COMMIT" && this.acknowledgesEarly && !link.isDetached) {
      const detached = (this.holder = { machine, isLost: false, isDetached: true })
      this.world.after(2, () => this.arrive(detached, sql, parameters, () => {}))
      return answer(Effect.succeed([]))
    }

    this.onStatement(machine, sql, parameters)
    const result = run(sql, parameters)
    if (sqlite.isTransaction) this.holder = link
    else if (this.holder) {
      this.committed = prepare("SELECT coalesce(max(n), 0) AS n FROM proof_history").get()!.n as number
      this.release()
    }
    if (fault === "reply lost") return (this.close(link), answer(Effect.fail(connectionLost())))
    answer(result, fault === "reply late" ? SILENCE : 0)
  }
}
