// Empty databases for one test or one measurement.
import * as MysqlClient from "@effect/sql-mysql2/MysqlClient"
import * as PgClient from "@effect/sql-pg/PgClient"
import * as SqliteClient from "@effect/sql-sqlite-node/SqliteClient"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import { SqlClient } from "effect/sql/SqlClient"
import { randomBytes } from "node:crypto"
import { mkdtemp, rm } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"

export type Family = "sqlite" | "postgresql" | "mysql"

export interface Location {
  readonly family: Family
  /** A connection URL, or a file path for SQLite. */
  readonly url: string
}

export interface Scratch extends Location {
  readonly drop: () => Promise<void>
}

/** The Effect SQL client for a database, on default options. */
export function sqlLayer({ family, url }: Location): Layer.Layer<SqlClient, unknown> {
  if (family === "sqlite") return SqliteClient.layer({ filename: url })
  const options = { url: Redacted.make(url) }
  return family === "postgresql" ? PgClient.layer(options) : MysqlClient.layer(options)
}

/** Runs one statement on a connection of its own, and resolves with its rows. */
export const query = (location: Location, statement: string): Promise<ReadonlyArray<Record<string, unknown>>> =>
  SqlClient.use((sql) => sql.unsafe<Record<string, unknown>>(statement).unprepared).pipe(
    Effect.provide(sqlLayer(location)),
    Effect.runPromise,
  )

/** Creates an empty database on the server, or in a temporary directory for SQLite. */
export async function createScratch(family: Family, serverUrl: string | undefined): Promise<Scratch> {
  if (family === "sqlite") {
    const directory = await mkdtemp(join(tmpdir(), "solid-objects-sqlite-"))
    const drop = () => rm(directory, { recursive: true, force: true })
    return { family, url: join(directory, "scratch.sqlite"), drop }
  }
  if (serverUrl === undefined) throw new Error(`There is no ${family} server in this run.`)
  const server = { family, url: serverUrl }
  const name = `scratch_${randomBytes(6).toString("hex")}`
  await query(server, `CREATE DATABASE ${name}`)
  const force = family === "postgresql" ? " WITH (FORCE)" : ""
  return {
    family,
    url: Object.assign(new URL(serverUrl), { pathname: `/${name}` }).href,
    async drop() {
      await query(server, `DROP DATABASE IF EXISTS ${name}${force}`)
    },
  }
}
