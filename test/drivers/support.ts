import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { type AddressInfo, connect, createServer, type Socket } from "node:net"
import { createInterface } from "node:readline"
import { onTestFinished } from "vitest"
import { mysql } from "../../src/node/database/mysql.ts"
import { postgresql } from "../../src/node/database/postgresql.ts"
import { sqlite } from "../../src/node/database/sqlite.ts"
import { type Family, type Scratch, scratchDatabase } from "../support/databases.ts"
import { startCoordination } from "./coordination.ts"

/** An empty database that is dropped after the test. */
export async function scratchFor(family: Family) {
  const scratch = await scratchDatabase(family)
  onTestFinished(scratch.drop)
  return scratch
}

/** A Promise API database that is closed after the test. */
export function open({ family, url }: Pick<Scratch, "family" | "url">, options = {}) {
  const database =
    family === "sqlite"
      ? sqlite({ path: url, ...options })
      : { postgresql, mysql }[family]({ connectionString: url, ...options })
  onTestFinished(() => database.close())
  return database
}

/** Runs peer.ts in a process of its own. */
export function startPeer(mode: string, { family, url }: Scratch, env = {}) {
  const child = spawn(process.execPath, [`${import.meta.dirname}/peer.ts`, mode, family, url], {
    stdio: ["pipe", "pipe", "inherit"],
    env: { ...process.env, ...env },
  })
  const exited = once(child, "exit")
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]()
  const kill = async () => {
    child.kill("SIGKILL")
    await exited
  }
  onTestFinished(kill)
  return { child, exited, kill, nextLine: async () => (await lines.next()).value }
}

/** A loopback relay to one of the test servers, whose connections can be dropped, silenced or refused. */
export async function relayTo(url: string) {
  const target = new URL(url)
  const sockets = new Set<Socket>()
  const server = createServer((client) => {
    relay.attempts++
    if (relay.refusing) return void client.destroy()
    const upstream = connect(Number(target.port), target.hostname)
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ] as const) {
      sockets.add(from.setNoDelay())
      from.on("error", () => {}).on("close", () => (sockets.delete(from), to.destroy()))
      from.pipe(to)
    }
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  const relay = {
    url: Object.assign(new URL(url), { host: `127.0.0.1:${(server.address() as AddressInfo).port}` }).href,
    sockets,
    attempts: 0,
    refusing: false,
    drop: () => sockets.forEach((socket) => socket.destroy()),
    silence: () => sockets.forEach((socket) => socket.unpipe().resume()),
  }
  onTestFinished(() => (relay.drop(), void server.close()))
  return relay
}

/** The wake-up and liveness services of one runtime, closed after the test. */
export async function coordinate(...given: Parameters<typeof startCoordination>) {
  const started = await startCoordination(...given)
  onTestFinished(started.close)
  return started
}

/** Whether a watch completes within the time. */
export const fires = (watch: Effect.Effect<void>, milliseconds = 15_000) =>
  Effect.runPromise(Effect.timeoutOption(watch, milliseconds)).then(Option.isSome)
