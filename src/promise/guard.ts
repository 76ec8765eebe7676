import { ApplicationWriteForbidden } from "../domain/errors.ts"
import { requireRead } from "../drivers/sqlText.ts"
import { currentAmbient } from "./ambient.ts"
import type { Database, DatabaseConnection } from "./database.ts"

const inTurn = (): boolean => currentAmbient()?.turn?.active === true

/**
 * The same database, except that from actor code anything but a read is `ApplicationWriteForbidden`. Commit actions,
 * effect handlers and the rest of the application write as usual.
 */
export function guardApplicationDatabase<Guarded extends Database>(database: Guarded): Guarded {
  const checked = (sql: string): string => {
    if (inTurn()) requireRead(sql, database.family)
    return sql
  }
  const guard = (connection: DatabaseConnection): DatabaseConnection => ({
    ...connection,
    run: async (sql, parameters) => connection.run(checked(sql), parameters),
    get: async (sql, parameters) => connection.get(checked(sql), parameters),
    all: async (sql, parameters) => connection.all(checked(sql), parameters),
  })
  const guarded: Omit<Database, "family"> = {
    connection: (callback) => database.connection((connection) => callback(guard(connection))),
    transaction: (callback) => database.transaction((connection) => callback(guard(connection))),
    close: async () => {
      if (inTurn()) throw new ApplicationWriteForbidden("Actor code may not close the application's database.")
      return database.close()
    },
  }
  return { ...database, ...guarded }
}
