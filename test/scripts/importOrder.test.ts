import { spawnSync } from "node:child_process"
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { expect, it, onTestFinished } from "vitest"

const root = join(import.meta.dirname, "../..")

const refused = {
  "domain/upward.ts": 'export { a } from "../engine/a.ts"',
  "domain/upwardType.ts": 'import type { A } from "../engine/a.ts"\nexport type B = A',
  "domain/inlineType.ts": 'export type B = import("../engine/a.ts").A',
  "store/dialects/sideways.ts": 'export * from "../../drivers/a.ts"',
  "engine/platform.ts": 'export const load = () => import("node:fs")',
  "store/driver.ts": 'export * from "@effect/sql-pg/PgClient"',
  "node/barrel.ts": 'export { Effect } from "effect"',
  "protocol/dependency.ts": 'export * from "effect/Schema"',
  "utils/unranked.ts": 'export * from "effect/Schema"',
}

const allowed = {
  "engine/downward.ts": 'export * from "../store/a.ts"',
  "store/dialects/own.ts": 'export * from "../a.ts"',
  "domain/module.ts": 'export * from "effect/Schema"',
  "drivers/platform.ts": 'export * from "node:fs"',
}

it("makes the linter refuse the imports that break the layering, and no others", () => {
  const project = mkdtempSync(join(tmpdir(), "solid-objects-lint-"))
  onTestFinished(() => rmSync(project, { recursive: true }))
  for (const file of [".oxlintrc.json", "scripts/importOrder.mjs"]) cpSync(join(root, file), join(project, file))
  for (const [file, text] of Object.entries({ ...refused, ...allowed })) {
    mkdirSync(dirname(join(project, "src", file)), { recursive: true })
    writeFileSync(join(project, "src", file), text)
  }

  const oxlint = join(root, "node_modules/.bin/oxlint")
  const { status, stdout } = spawnSync(oxlint, ["--format=json", "src"], { cwd: project, encoding: "utf8" })

  const reported = JSON.parse(stdout).diagnostics.map(({ filename, code }) => `${filename} ${code}`)
  expect(new Set(reported)).toEqual(new Set(Object.keys(refused).map((file) => `src/${file} layout(import-order)`)))
  expect(status).toBe(1)
})
