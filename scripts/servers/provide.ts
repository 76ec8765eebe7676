// The servers of one run: those that the environment names, and throwaway ones for the rest.
import { recipes, type ServerName } from "./recipes.ts"
import { type Server, type ServerOptions, startServer } from "./server.ts"

export const serverNames = Object.keys(recipes) as ReadonlyArray<ServerName>

/** The environment variable that names a server to use instead of a throwaway one. */
export const urlVariable = (name: ServerName): string => `SOLID_OBJECTS_TEST_${name.toUpperCase()}_URL`

export interface Servers {
  readonly urls: Partial<Record<ServerName, string>>
  /** One message for each server that could not be had, with the cure. */
  readonly missing: ReadonlyArray<string>
  /** Ends the servers that were started, and deletes their data. */
  readonly close: () => Promise<void>
}

/** Provides the named servers. PgBouncer goes in front of the PostgreSQL server of the same call. */
export async function provideServers(
  names: ReadonlyArray<ServerName>,
  options: Pick<ServerOptions, "durable"> = {},
): Promise<Servers> {
  const urls: Servers["urls"] = {}
  const missing: Array<string> = []
  const started: Array<Server> = []

  async function start(name: ServerName) {
    const server = await startServer(name, { ...options, upstream: urls.postgresql })
    started.push(server)
    return server.url
  }

  async function provide(name: ServerName) {
    if (!names.includes(name)) return
    try {
      urls[name] = process.env[urlVariable(name)] || (await start(name))
    } catch (error) {
      missing.push(`${name}: ${(error as Error).message} Or set ${urlVariable(name)}.`)
    }
  }

  await Promise.all([provide("mysql"), provide("redis"), provide("postgresql").then(() => provide("pgbouncer"))])
  return {
    urls,
    missing,
    async close() {
      await Promise.all(started.map((server) => server.close()))
    },
  }
}
