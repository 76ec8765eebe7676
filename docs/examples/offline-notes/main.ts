// An offline-first notebook. The server uses PostgreSQL if DATABASE_URL is set, and otherwise a SQLite file.
import { once } from "node:events"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { postgresql } from "solid-objects/database/postgresql"
import { sqlite } from "solid-objects/database/sqlite"
import { buildPage, startNotes } from "./server.ts"

// The browser keeps its notes by origin, so the port stays the same from one run to the next.
const { DATABASE_URL: connectionString, PORT = 4173 } = process.env
const database = connectionString
  ? postgresql({ connectionString })
  : sqlite({ path: join(tmpdir(), "solid-objects-notes.sqlite") })

const { url, close } = await startNotes({ port: Number(PORT), database, files: await buildPage() })
console.log(`Field notes  ${url}\nStop the server with Ctrl-C, keep writing, and start it again.`)

await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")])
await close()
