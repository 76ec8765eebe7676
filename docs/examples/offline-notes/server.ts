import { once } from "node:events"
import { readFile } from "node:fs/promises"
import { createServer, type IncomingMessage } from "node:http"
import type { AddressInfo } from "node:net"
import { extname, join } from "node:path"
import { Readable } from "node:stream"
import { createRuntime, type Database } from "solid-objects"
import { createTransmitHandler } from "solid-objects/transmit"
import { build, type Rolldown } from "vite"
import { Notebook } from "./notebook.ts"

/** The files of the application, by the path that they are served at. */
export type Files = ReadonlyMap<string, string | Uint8Array>

const TYPES: Record<string, string> = {
  "": "text/html",
  ".css": "text/css",
  ".js": "text/javascript",
  ".wasm": "application/wasm",
}

/** `vite build` with no configuration, into memory. */
export async function buildPage(root = import.meta.dirname): Promise<Files> {
  const { output } = (await build({ root, logLevel: "warn", build: { write: false } })) as Rolldown.RolldownOutput
  const files = new Map(
    output.map((file) => [
      `/${file.fileName.replace("index.html", "")}`,
      file.type === "chunk" ? file.code : file.source,
    ]),
  )
  return files.set("/offline.js", await readFile(join(root, "public/offline.js")))
}

// A real application has accounts. Here, whoever knows a notebook's random id owns it.
const isNotebook = (id: string) => /^[\da-f-]{36}$/.test(id)

const requestOf = (incoming: IncomingMessage) =>
  new Request(`http://localhost${incoming.url}`, {
    method: incoming.method,
    headers: incoming.headers,
    body: incoming.method === "POST" ? Readable.toWeb(incoming) : null,
    duplex: "half",
  } as RequestInit)

/** Serves the application on loopback, and receives its notes into the database. */
export async function startNotes({ port, database, files }: { port: number; database: Database; files: Files }) {
  const runtime = createRuntime({ database, authorizeQuery: ({ actorId }) => isNotebook(actorId) }).register(Notebook)
  await runtime.install()
  const shutdown = new AbortController()
  const running = runtime.run(shutdown.signal)
  const receive = createTransmitHandler({
    runtime,
    authorize: ({ actorId, operation }) => operation === "record" && isNotebook(actorId),
  })

  async function answer(incoming: IncomingMessage): Promise<Response> {
    const request = requestOf(incoming)
    const { pathname, searchParams } = new URL(request.url)
    if (pathname === "/transmit") return receive(request)
    if (pathname === "/files") return Response.json([...files.keys()])
    if (pathname === "/count")
      return Response.json((await runtime.ref(Notebook, searchParams.get("notebook") ?? "").snapshot()).notes.length)
    const file = files.get(pathname)
    if (!file) return new Response(null, { status: 404 })
    return new Response(file as BodyInit, { headers: { "content-type": TYPES[extname(pathname)]! } })
  }

  const server = createServer(async (incoming, outgoing) => {
    const response = await answer(incoming).catch(() => new Response(null, { status: 500 }))
    outgoing.writeHead(response.status, Object.fromEntries(response.headers)).end(await response.bytes())
  })
  await once(server.listen(port, "127.0.0.1"), "listening")

  return {
    runtime,
    http: server,
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: async () => {
      server.close().closeAllConnections()
      shutdown.abort()
      await running
      await runtime.close()
    },
  }
}
