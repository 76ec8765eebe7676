// A loopback proxy between one process and a server of this run.
import { once } from "node:events"
import { type AddressInfo, connect, createServer, type Socket } from "node:net"

interface Pipe {
  readonly ends: readonly [client: Socket, server: Socket]
  /** Which directions are held up. */
  held: ReadonlyArray<Socket>
  cutsAtCommit: boolean
}

/** What carries a commit: the statement, or on PostgreSQL one of the writes that need no transaction around them. */
const COMMIT = /COMMIT(?!TED)|"doneSequence":/

export type Proxy = Awaited<ReturnType<typeof startProxy>>

export async function startProxy(serverUrl: string) {
  const pipes = new Set<Pipe>()
  let onCommit: (() => void) | undefined

  function close(pipe: Pipe): void {
    pipes.delete(pipe)
    for (const end of pipe.ends) end.destroy()
  }

  const listener = createServer({ noDelay: true }, (client) => {
    const server = connect({ host: "127.0.0.1", port: Number(new URL(serverUrl).port), noDelay: true })
    const pipe: Pipe = { ends: [client, server], held: [], cutsAtCommit: false }
    pipes.add(pipe)
    client.on("data", (bytes) => {
      server.write(bytes)
      if (!onCommit || !COMMIT.test(bytes.toString("latin1"))) return
      pipe.cutsAtCommit = true
      onCommit()
      onCommit = undefined
    })
    server.on("data", (bytes) => (pipe.cutsAtCommit ? close(pipe) : client.write(bytes)))
    for (const end of pipe.ends) {
      // While a connection is held up, neither end hears that the other has closed.
      end.on("error", () => {}).on("close", () => pipe.held.length === 0 && finish(pipe))
    }
  })

  function finish(pipe: Pipe): void {
    pipes.delete(pipe)
    for (const end of pipe.ends) end.destroySoon()
  }

  await once(listener.listen(0, "127.0.0.1"), "listening")
  const { port } = listener.address() as AddressInfo

  return {
    url: Object.assign(new URL(serverUrl), { port }).href,

    /** Drops every connection, and says whether there was one. */
    cut(): boolean {
      const any = pipes.size > 0
      for (const pipe of pipes) close(pipe)
      return any
    },

    /** Lets the next commit reach the server, and drops its connection in place of the reply. */
    loseNextCommitReply: (fired: () => void): void => void (onCommit = fired),

    /** Silences the open connections. The result ends that, and what was held up then arrives late or never. */
    blackHole(repliesOnly: boolean): ((delivers: boolean) => void) | undefined {
      const silenced = [...pipes].filter(({ held }) => held.length === 0)
      for (const pipe of silenced) {
        pipe.held = repliesOnly ? [pipe.ends[1]] : pipe.ends
        for (const end of pipe.held) end.pause()
      }
      if (silenced.length === 0) return undefined
      return (delivers) => {
        for (const pipe of silenced) {
          for (const end of pipe.held) end.resume()
          pipe.held = []
          if (!delivers || pipe.ends.some((end) => end.destroyed)) close(pipe)
        }
      }
    },

    close(): void {
      listener.close()
      for (const pipe of pipes) close(pipe)
    },
  }
}
