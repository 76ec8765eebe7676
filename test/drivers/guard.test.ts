import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { SqlClient } from "effect/sql/SqlClient"
import * as Stream from "effect/Stream"
import { expect, it } from "vitest"
import { ApplicationWriteForbidden } from "../../src/domain/errors.ts"
import { layerGuardedSqlClient } from "../../src/drivers/guard.ts"
import { CurrentTurn } from "../../src/services/CurrentTurn.ts"
import { families, sqlLayer } from "../support/databases.ts"
import { scratchFor } from "./support.ts"

it.each(families)("a guarded client on %s lets a turn only read", async (family) => {
  const layer = Layer.provide(layerGuardedSqlClient, sqlLayer(await scratchFor(family)))
  await Effect.gen(function* () {
    const sql = yield* SqlClient
    const mark = { actorType: "A", actorId: "a", active: true }
    const inTurn = Effect.provideService(CurrentTurn, mark)
    yield* sql`CREATE TABLE t (id INTEGER)`
    const text = "INSERT INTO t VALUES (1)"
    const insert = sql`INSERT INTO ${sql("t")} ${sql.insert({ id: 1 })}`
    const writes: Array<Effect.Effect<unknown, unknown>> = [
      insert,
      insert.raw,
      insert.values,
      insert.unprepared,
      Stream.runDrain(insert.stream),
      sql.batch([insert]),
      sql.withTransaction(insert),
      sql.safe.unsafe(text),
      sql.withoutTransforms().unsafe(text),
      Effect.scoped(Effect.flatMap(sql.reserve, (connection) => connection.executeRaw(text, []))),
    ]
    for (const write of writes) {
      const cause = yield* Effect.flip(Effect.sandbox(inTurn(write)))
      expect(Cause.squash(cause)).toBeInstanceOf(ApplicationWriteForbidden)
    }
    expect(yield* inTurn(sql`SELECT id FROM t`)).toEqual([])
    mark.active = false
    yield* inTurn(sql.withTransaction(insert))
    expect(yield* sql`SELECT id FROM t`).toEqual([{ id: 1 }])
  }).pipe(Effect.provide(layer), Effect.runPromise)
})
