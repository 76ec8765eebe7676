// Every tab starts this worker. The one that is elected opens the database and runs the actors.
import { createRuntime, deliverOverFetch, registerTransmit, sqliteWasm } from "solid-objects/browser/host"
import { startTabHost } from "solid-objects/browser/tab-host"
import { Notebook } from "./notebook.ts"

const host = startTabHost({
  name: "notes",
  async startRuntime() {
    const runtime = createRuntime({
      database: await sqliteWasm({ path: "notes.db" }),
      authorizeMessage: () => true,
      authorizeSubscription: () => true,
    }).register(Notebook)
    registerTransmit({ runtime, deliver: deliverOverFetch({ url: "/transmit" }) })
    return { runtime }
  },
})

host.leadership().then(() => postMessage("Leading tab"), reportError)
