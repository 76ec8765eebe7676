// What the scenarios about staged work share: an actor whose turns the test writes, and which records what it hears.
import { isAsync, type Self } from "./drivers/driver.ts"
import { type ActorSpec, until, type World } from "./harness.ts"

export const HOUR = 3_600_000

const scripts: Array<(self: Self) => unknown> = []

const listener =
  (operation) =>
  (args, { state }) =>
    void state.heard.push({ operation, ...args })

export const Stage: ActorSpec = {
  type: "Stage",
  state: { heard: [] },
  operations: {
    act: ({ script }, self) => scripts[script]!(self),
    actSlowly: async ({ script }, self) => scripts[script]!(self),
    ...Object.fromEntries(
      ["ring", "chime", "succeeded", "failed", "recovered", "status"].map((name) => [name, listener(name)]),
    ),
  },
}

/** One `Stage` actor, through one runtime. */
export function actorOn(runtime, id = "a") {
  const ref = runtime.ref(Stage, id)
  const through = (methods) => (script: (self: Self) => unknown) =>
    methods[isAsync(script) ? "actSlowly" : "act"]({ script: scripts.push(script) - 1 })
  const log = async (): Promise<Array<any>> => (await ref.snapshot()).heard
  return {
    ref,
    /** Runs the script as a turn, and resolves with its result. */
    act: through(ref),
    /** Sends the script, and resolves with the message. */
    send: through(ref.send),
    /** All that it has heard so far. */
    log,
    /** The same, once that is at least `count` things. */
    heard: (count = 1) => until(() => log().then((heard) => heard.length >= count && heard)) as Promise<Array<any>>,
  }
}

/** Starts a runtime that knows `Stage`, and gives its actor "a". */
export async function stage(world: World, options: Record<string, any> = {}) {
  const runtime = await world.start({ actors: [Stage], ...options })
  return { runtime, ...actorOn(runtime) }
}

export function fail(message = "broken"): never {
  throw new RangeError(message)
}

/** Resolves when the signal aborts. */
export const aborted = (signal: AbortSignal) => new Promise((resolve) => signal.addEventListener("abort", resolve))

export const range = (length: number) => Array.from({ length }, (_, index) => index)

/** The application's own table, sorted. */
export const notes = async (world: World) =>
  (await world.sql("SELECT note FROM notes ORDER BY note")).map(({ note }) => String(note))

export const addNote = (connection, note) => connection.run("INSERT INTO notes (note) VALUES (?)", [note])
