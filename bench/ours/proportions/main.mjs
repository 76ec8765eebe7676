// Times every case once at each size, after a run at the small one that is not counted.
import { startEffectDriver } from "../../../test/behaviour/drivers/effect.ts"
import { startPromiseDriver } from "../../../test/behaviour/drivers/promise.ts"
import { defer } from "../../harness.mjs"
import { scenario } from "../scenarios/runtime.mjs"
import { cases, heard, Hooked, Subject } from "./cases.mjs"

const allow = () => true

await scenario("proportions", { api: "promise", only: "" }, async ({ db, url, api, only }) => {
  const runtime = await (api === "promise" ? startPromiseDriver : startEffectDriver)(
    { family: db, url, synchronous: "full" },
    {
      roles: true,
      authorizeMessage: allow,
      authorizeQuery: allow,
      authorizeDestroy: allow,
      log() {},
      code: {
        actors: [Subject, Hooked],
        effects: { note: () => heard.effects++ },
        commitActions: { note: (_, { connection }) => connection.all("SELECT 1").then(() => heard.actions++) },
      },
    },
  )
  defer(runtime.close)
  const timings = []
  for (const [name, [small, large], prepare] of cases.filter(([name]) => name.includes(only))) {
    const milliseconds = []
    for (const size of [small, small, large]) {
      const id = crypto.randomUUID()
      const work = await prepare({ runtime, id, size, actor: runtime.ref(Subject, id) })
      const start = performance.now()
      await work()
      milliseconds.push(performance.now() - start)
    }
    timings.push({ name, sizes: [small, large], milliseconds: milliseconds.slice(1) })
  }
  return { timings, verified: timings.length > 0 }
})
