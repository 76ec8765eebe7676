// Another process. "answer" holds a lock and answers each wake-up of `actors` with one of `effects`, until its input
// ends. "once" holds a lock, notifies, and ends without closing anything.
import * as Effect from "effect/Effect"
import { startCoordination } from "./coordination.ts"

const [mode, family, url] = process.argv.slice(2)
const runtime = await startCoordination({ family, url } as never, { redisUrl: process.env.PEER_REDIS_URL })
const id = crypto.randomUUID()
await runtime.hold(id)
if (mode === "once") runtime.notify("actors")
else {
  await runtime.capability()
  process.stdin.resume().on("end", () => process.exit())
  let watch = runtime.watch("actors")
  console.log(id)
  for (;;) {
    await Effect.runPromise(watch)
    watch = runtime.watch("actors")
    runtime.notify("effects")
  }
}
