import { once } from "node:events"
import { connect, createServer } from "node:net"

/** Runs `use(url)` with a loopback proxy in front of the database that holds each direction back. */
export async function withDelay(url, millisecondsEachWay, use) {
  const target = new URL(url)
  const sockets = new Set()
  const forward = (from, to) => {
    sockets.add(from.setNoDelay())
    from.on("data", (data) => setTimeout(() => to.write(data), millisecondsEachWay))
    from.on("error", () => to.destroy())
    from.on("close", () => setTimeout(() => to.end(), millisecondsEachWay))
  }
  const server = createServer((client) => {
    const database = connect(Number(target.port), target.hostname)
    forward(client, database)
    forward(database, client)
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  try {
    return await use(Object.assign(new URL(url), { port: server.address().port }).href)
  } finally {
    for (const socket of sockets) socket.destroy()
    server.close()
  }
}
