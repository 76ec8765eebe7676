// The scenarios of test/behaviour, through both APIs, in workerd. workers/deployments.ts says how they are mapped.
import { globSync } from "node:fs"
import { afterEach, describe, expect, it } from "vitest"
import { read } from "../docs/pages.ts"
import { here, serveWorker } from "./support.ts"

const replacements = {
  "./platform.ts": here("workers/platform.ts"),
  "./drivers/platform.ts": here("workers/platform.ts"),
  "./drivers/effect.ts": here("workers/deployments.ts"),
  "./drivers/promise.ts": here("workers/deployments.ts"),
  "solid-objects": here("workers/platform.ts"),
  "@effect/vitest": here("../browser/worker/runner.ts"),
  vitest: here("../browser/worker/runner.ts"),
}
const files = globSync([here("../behaviour/*.test.ts"), here("scenarios/*.ts")]).map(
  (file) => `import ${JSON.stringify(file)}`,
)

const isScenario = (path: string) => [here("../behaviour"), here("scenarios")].some((folder) => path.startsWith(folder))

const workerd = await serveWorker({
  main: here("workers/behaviour.ts"),
  objects: { PROMISE: "PromiseActors", EFFECT: "EffectActors" },
  plugins: [
    {
      name: "behaviour in workerd",
      resolveId: (name, importer = "") =>
        name === "behaviour-files" ? "\0files" : isScenario(importer) ? replacements[name] : null,
      load: (id) => (id === "\0files" ? files.join("\n") : null),
    },
  ],
})

const names: Array<string> = await workerd.run("testNames")

// The manual's table of exclusions is the list.
const table = read("docs/cloudflare.md").split("### Scenarios that do not run")[1]!
const excluded = Array.from(table.matchAll(/"([^"]+)"/g), ([, part]) => part!)
const isExcluded = (name: string) => excluded.some((part) => name.includes(part))

describe("the behaviour suite in workerd", () => {
  // A scenario that hangs would keep its deployments, and fail all that follow.
  afterEach(async ({ task }) => {
    if (task.result?.state === "fail") await workerd.kill().then(workerd.start)
  })

  it("has found the scenarios, and one for each exclusion", () => {
    expect(names.filter((name) => !isExcluded(name)).length).toBeGreaterThan(100)
    expect(excluded.filter((part) => !names.some((name) => name.includes(part)))).toEqual([])
  })

  it.for(names.filter((name) => !isExcluded(name)).map((name) => [name]))("%s", ([name]) =>
    workerd.run("runTest", name),
  )
})
