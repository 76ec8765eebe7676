// An application that stages every kind of work, through the Promise API and on default settings.
import { Actor } from "solid-objects"
import { openRuntime } from "../scenarios/runtime.mjs"

/** `onRun(name, payload)` hears each run of `add` and of the effect, which also awaits it, as `stall` does. */
export async function open({ db, url, roles, onRun }) {
  class Plain extends Actor {
    static actorType = "Plain"
    count = 0

    add(payload) {
      onRun("add", payload)
      return ++this.count
    }
    async stall() {
      await onRun("stall", {})
    }
    launch(payload) {
      this.emit("work", { arguments: payload })
    }
    remind({ n, at }) {
      this.schedule({ at: new Date(at), key: n }).add({ n })
    }
    forward(payload) {
      this.sendTo(Plain.ref(`${this.actorId} target`)).add(payload)
    }
  }

  class Hooked extends Plain {
    static actorType = "Hooked"
    onActivate() {}
  }

  const types = { Plain, Hooked }
  const opened = await openRuntime({ db, url }, [Plain, Hooked])
  const { runtime } = opened
  runtime.registerEffect("work", (payload) => onRun("effect", payload))
  if (roles) opened.start()
  return {
    call: (type, id, operation, payload) => runtime.ref(types[type], id)[operation](payload),
    send: async (type, id, operation, payload) => (await runtime.ref(types[type], id).send[operation](payload)).id,
    close: () => opened.close(),
  }
}
