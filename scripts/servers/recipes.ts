// What differs between the servers: where each comes from, how it is set up and how it says that it is ready.
import { writeFileSync } from "node:fs"
import { dirname, join } from "node:path"

export type ServerName = "postgresql" | "mysql" | "redis" | "pgbouncer"

/** One server's place on this machine. */
export interface Site {
  readonly program: string
  readonly directory: string
  readonly port: number
  /** Whether commits are flushed to disk, as they are by default. */
  readonly durable: boolean
  /** The URL of the PostgreSQL server that PgBouncer stands in front of. */
  readonly upstream: string | undefined
}

export type Command = readonly [program: string, ...args: Array<string>]

export interface Recipe {
  readonly title: string
  readonly program: string
  /** What `--version` must print for a program on PATH to be used. */
  readonly version: RegExp
  readonly condaSpec?: string
  /** The log line after which it accepts connections. */
  readonly ready: RegExp
  /** The signal that ends it at once, with no checkpoint, and leaves no process behind. */
  readonly crashSignal: NodeJS.Signals
  /** The signal for an orderly shutdown that does not wait for clients. */
  readonly stopSignal: NodeJS.Signals
  readonly initialize?: (site: Site) => Command
  readonly serve: (site: Site) => Command
  readonly url: (port: number) => string
}

const MAX_CONNECTIONS = 500

const postgresqlUrl = (port: number) => `postgresql://postgres@127.0.0.1:${port}/postgres`

const postgresql: Recipe = {
  title: "PostgreSQL 14 or newer",
  program: "postgres",
  version: /\(PostgreSQL\) (1[4-9]|[2-9]\d)/,
  condaSpec: "postgresql",
  ready: /ready to accept connections/,
  crashSignal: "SIGQUIT",
  stopSignal: "SIGINT",
  initialize: ({ program }) => [
    join(dirname(program), "initdb"),
    "--pgdata=data",
    "--username=postgres",
    "--auth=trust",
    "--encoding=UTF8",
    "--locale=C",
    "--no-sync",
  ],
  serve: ({ program, port, durable }) => [
    program,
    "-D",
    "data",
    `--port=${port}`,
    "--listen_addresses=127.0.0.1",
    "--unix_socket_directories=",
    `--max_connections=${MAX_CONNECTIONS}`,
    ...(durable ? [] : ["--fsync=off"]),
  ],
  url: postgresqlUrl,
}

const mysqld = ({ program, directory, durable }: Site): Command => [
  program,
  "--no-defaults",
  `--datadir=${join(directory, "data")}`,
  ...(durable ? [] : ["--innodb-flush-log-at-trx-commit=2", "--innodb-doublewrite=OFF", "--skip-log-bin"]),
]

const mysql: Recipe = {
  title: "MySQL 8.4",
  program: "mysqld",
  version: /Ver 8\.4\./,
  condaSpec: "mysql-server=8.4",
  ready: /mysqld: ready for connections/,
  crashSignal: "SIGKILL",
  stopSignal: "SIGTERM",
  initialize: (site) => [...mysqld(site), "--initialize-insecure"],
  serve: (site) => [
    ...mysqld(site),
    `--port=${site.port}`,
    "--bind-address=127.0.0.1",
    "--socket=mysql.sock",
    "--mysqlx=OFF",
    `--max-connections=${MAX_CONNECTIONS}`,
  ],
  url: (port) => `mysql://root@127.0.0.1:${port}/mysql`,
}

const redis: Recipe = {
  title: "Redis",
  program: "redis-server",
  version: /server v=/,
  condaSpec: "redis-server",
  ready: /Ready to accept connections/,
  crashSignal: "SIGKILL",
  stopSignal: "SIGTERM",
  serve: ({ program, port }) => [program, "--port", String(port), "--bind", "127.0.0.1", "--save", ""],
  url: (port) => `redis://127.0.0.1:${port}`,
}

const pgbouncer: Recipe = {
  title: "PgBouncer (on Debian: apt-get install pgbouncer)",
  program: "pgbouncer",
  version: /PgBouncer/,
  ready: /process up/,
  crashSignal: "SIGKILL",
  stopSignal: "SIGQUIT",
  serve({ program, directory, port, upstream }) {
    if (upstream === undefined) throw new Error("PgBouncer needs a PostgreSQL server to stand in front of.")
    const { hostname, port: upstreamPort, username, password } = new URL(upstream)
    const target = Object.entries({ host: hostname, port: upstreamPort, user: username || "postgres", password })
      .filter(([, value]) => value !== "")
      .map(([key, value]) => `${key}='${decodeURIComponent(value).replaceAll("'", "''")}'`)
    const settings = [
      "[databases]",
      `* = ${target.join(" ")}`,
      "[pgbouncer]",
      "listen_addr = 127.0.0.1",
      `listen_port = ${port}`,
      "unix_socket_dir =",
      "auth_type = any",
      "pool_mode = transaction",
      `max_client_conn = ${MAX_CONNECTIONS}`,
    ]
    writeFileSync(join(directory, "pgbouncer.ini"), `${settings.join("\n")}\n`)
    return [program, "pgbouncer.ini"]
  },
  url: postgresqlUrl,
}

export const recipes: Record<ServerName, Recipe> = { postgresql, mysql, redis, pgbouncer }
