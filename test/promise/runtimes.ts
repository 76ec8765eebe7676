import { onTestFinished } from "@effect/vitest"
import { Actor, createRuntime } from "solid-objects"
import { sqlite } from "solid-objects/database/sqlite"

export class Counter extends Actor {
  static actorType = "Counter"
  count = 0
  add({ by = 1 } = {}) {
    return (this.count += by)
  }
}

const allow = () => true
const ignore = () => {}

/** An installed runtime on its own in-memory database, closed after the test. */
export async function installed(options = {}, make = createRuntime) {
  const runtime = make({
    database: sqlite({ path: ":memory:" }),
    authorizeMessage: allow,
    authorizeQuery: allow,
    authorizeDestroy: allow,
    maxAttempts: 1,
    logger: { debug: ignore, info: ignore, warn: ignore, error: ignore },
    ...options,
  })
  onTestFinished(() => runtime.close())
  await runtime.install()
  return runtime
}

/** Runs a runtime or a role until the returned function is called, or the test ends. */
export function running(runnable) {
  const controller = new AbortController()
  const ended = runnable.run(controller.signal)
  const stop = () => (controller.abort(), ended)
  onTestFinished(stop)
  return stop
}
