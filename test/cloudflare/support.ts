import { join } from "node:path"
import { afterAll, vi } from "vitest"
import manifest from "../../package.json" with { type: "json" }
import { startWorkerd, type WorkerOptions } from "../../scripts/servers/workerd.ts"

export const here = (path: string) => join(import.meta.dirname, path)

export function sourceOf(name: string) {
  const built = name.startsWith(manifest.name) && manifest.exports[`.${name.slice(manifest.name.length)}`]?.default
  return built ? here(built.replace(/^\.\/dist\/(.+)\.js$/, "../../src/$1.ts")) : undefined
}

/** Runs a Worker, with the public names leading to the source, until the file's tests have ended. */
export async function serveWorker({ plugins = [], ...options }: WorkerOptions) {
  const workerd = await startWorkerd({ ...options, plugins: [...plugins, { name: "source", resolveId: sourceOf }] })
  afterAll(workerd.close)
  return {
    ...workerd,
    /** Runs one of the functions that the Worker gave to `answering`, and gives what it returns or throws. */
    async run(name: string, ...args: Array<unknown>): Promise<any> {
      const response = await fetch(workerd.url, { method: "POST", body: JSON.stringify([name, args]) })
      const { value, error } = await response.json()
      if (error) throw Object.assign(new Error(error.message), error)
      return value
    },
  }
}

export const apis = ["promise", "effect"] as const

/** Serves workers/application.ts. */
export const serveApplication = () =>
  serveWorker({
    main: here("workers/application.ts"),
    objects: {
      promise: "PromiseActors",
      effect: "EffectActors",
      promiseSessions: "PromiseSessions",
      effectSessions: "EffectSessions",
    },
  })

export const eventually = <A>(check: () => A) => vi.waitFor(check, { timeout: 25_000, interval: 25 })
