import { globSync } from "node:fs"
import { expect, it } from "vitest"
import { eventMetrics } from "../../src/admin/telemetry/eventMetrics.ts"
import { databaseUp, gauges } from "../../src/admin/telemetry/gauges.ts"
import { root as cli } from "../../src/cli/root.ts"
import { root } from "../cli/support.ts"
import { read, rowsOf } from "./pages.ts"

it("docs/telemetry.md lists exactly the metrics", () => {
  const listed = [...rowsOf(read("docs/telemetry.md")).keys()].filter((name) => name.startsWith("solid_objects_"))
  expect(new Set(listed)).toEqual(new Set([...Object.keys({ ...eventMetrics, ...gauges }), databaseUp.id]))
})

it("docs/telemetry.md lists every event that the source emits by name", () => {
  const source = globSync("src/**/*.ts", { cwd: root }).map(read).join("\n")
  const emitted = new Set([...source.matchAll(/\bemit(?:\?\.)?\(\s*"(\w+\.\w+)"/g)].map(([, name]) => name))
  const page = read("docs/telemetry.md")
  expect(emitted).toContain("message.enqueued")
  expect([...emitted].filter((name) => !page.includes(`\`${name}\``))).toEqual([])
})

it("docs/operations.md lists exactly the commands", () => {
  const listed = [...rowsOf(read("docs/operations.md").split("## Commands")[1]!).keys()].map((use) => use.split(" ")[0])
  expect(listed).toEqual(cli.subcommands.flatMap(({ commands }) => commands.map(({ name }) => name)))
})
