// Every ts or js block of the manual is a whole program, unless its fence says `fragment`. Each is type-checked and
// run in an empty folder. `console.log(x) // => text` must print that line, and DATABASE_URL is a scratch database.
import { mkdir } from "node:fs/promises"
import { basename, join } from "node:path"
import { afterAll, describe, expect, it } from "vitest"
import manifest from "../../package.json" with { type: "json" }
import { root, scratchProject, startNode } from "../cli/support.ts"
import { families, scratchDatabase } from "../support/databases.ts"
import { FENCE, pages, read } from "./pages.ts"

const examples = pages.flatMap((page) => {
  const text = read(page)
  return [...text.matchAll(FENCE)].flatMap(({ 2: fence, 3: code, index }) => {
    const language = { ts: "ts", typescript: "ts", js: "js", javascript: "js" }[fence!]
    if (!language) return []
    const isTest = /from "(@effect\/)?vitest"/.test(code!)
    const line = text.slice(0, index).split("\n").length
    return { file: `${basename(page, ".md")}-line-${line}${isTest ? ".test" : ""}.${language}`, code: code!, isTest }
  })
})

const sources = Object.entries(manifest.exports).map(([subpath, target]) => [
  manifest.name + subpath.slice(1),
  [join(root, target.default.replace(/^\.\/dist\/(.+)\.js$/, "src/$1.ts"))],
])

const project = await scratchProject({
  ...Object.fromEntries(examples.map(({ file, code }) => [file, code])),
  "tsconfig.json": JSON.stringify({
    compilerOptions: {
      strict: true,
      noEmit: true,
      target: "es2024",
      lib: ["es2024", "esnext.disposable", "dom"],
      module: "nodenext",
      types: ["node"],
      skipLibCheck: true,
      allowImportingTsExtensions: true,
      paths: Object.fromEntries(sources),
    },
  }),
  "vitest.config.mjs": `
    import base from ${JSON.stringify(join(root, "test/vitest.config.ts"))}
    export default { resolve: base.resolve, cacheDir: "cache", test: { testTimeout: 60_000, isolate: false, maxWorkers: 1 } }`,
})
afterAll(project.remove)

async function expectSuccess(args: Array<string>, options: Parameters<typeof startNode>[1]) {
  const { code, stdout, stderr } = await startNode(args, options).ended
  expect(code, stdout + stderr).toBe(0)
  return stdout
}

describe("the manual's examples", { timeout: 110_000 }, () => {
  it("type-check", () => expectSuccess([join(root, "node_modules/typescript/bin/tsc")], { cwd: project.path }))

  it("pass, where they are tests", () =>
    expectSuccess([join(root, "node_modules/vitest/vitest.mjs"), "run"], { cwd: project.path }))

  it.for(examples.filter(({ isTest }) => !isTest))("$file runs", async ({ file, code }, { skip, onTestFinished }) => {
    const cwd = join(project.path, `${file}.folder`)
    await mkdir(cwd)
    const env: Record<string, string> = {}
    if (code.includes("DATABASE_URL")) {
      const family = /mysql/i.test(code) ? "mysql" : "postgresql"
      skip(!families.includes(family), `There is no ${family} server.`)
      const database = await scratchDatabase(family)
      onTestFinished(database.drop)
      env.DATABASE_URL = database.url
    }
    const printed = (await expectSuccess([join(project.path, file)], { cwd, env })).split("\n")
    for (const [, promised] of code.matchAll(/console\.log\(.*\/\/ => (.+)$/gim)) expect(printed).toContain(promised)
  })
})
