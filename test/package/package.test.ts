// The package as an application gets it: built, packed and installed outside this checkout.
import { existsSync } from "node:fs"
import { mkdtemp, readdir, realpath, rm, writeFile } from "node:fs/promises"
import { isBuiltin } from "node:module"
import { tmpdir } from "node:os"
import { delimiter, join } from "node:path"
import { pathToFileURL } from "node:url"
import { build } from "rolldown"
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest"
import manifest from "../../package.json" with { type: "json" }
import { root } from "../cli/support.ts"
import { FENCE, read } from "../docs/pages.ts"
import { scratchDatabase, serverUrls } from "../support/databases.ts"
import { readDeclarations, writeConsumer } from "./declarations.ts"
import {
  attempt,
  entries,
  evaluate,
  install,
  makeApplication,
  makeRepository,
  namesFor,
  pinned,
  run,
} from "./support.ts"

const folder = await realpath(await mkdtemp(join(tmpdir(), "solid-objects-package-")))
const repository = join(folder, "repository")
/** It has the tarball and nothing else. */
const bare = join(folder, "bare")
/** It has the git URL, its own `effect`, every driver and TypeScript 5.9. */
const full = join(folder, "full")

const INSTALL_TIMEOUT = 400_000
/** The entry points outside Node that may need each driver. */
const OWN_DRIVERS = { "@effect/wa-sqlite": /wasm$|host$|effect\/browser$/ }
const optionalPeers = Object.keys(manifest.peerDependenciesMeta)
const isFromHost = (id: string) => isBuiltin(id) || id.startsWith("cloudflare:")
const nodeNames = namesFor("node", "any")
const MAIN = join("node_modules", manifest.name, manifest.bin["solid-objects"])
const examples = [...read("README.md").matchAll(FENCE)]
  .filter(({ 2: fence, 3: code }) => fence === "ts" && code.includes("// => "))
  .map(({ 3: code }, index) => ({ file: `readme-${index}.ts`, code }))
const exampleFiles = examples.map(({ file }) => file)

async function makeWithExamples(app: string, ...packages: Array<string>) {
  await makeApplication(app, ...packages)
  for (const { file, code } of examples) await writeFile(join(app, file), code)
}

// npm first gives a git dependency its own development tools, so that install runs beside the tarball's tests.
let fromGit: Promise<void>
beforeAll(async () => {
  await makeRepository(repository)
  const others = [...Object.keys(manifest.peerDependencies), "@types/node"].map(pinned)
  fromGit = makeWithExamples(full, `git+${pathToFileURL(repository).href}`, ...others, "typescript@5.9")
  fromGit.catch(() => {})
  await run(repository, "npm", "pack")
  await makeWithExamples(bare, join(repository, `${manifest.name}-${manifest.version}.tgz`))
}, INSTALL_TIMEOUT)
afterAll(async () => {
  await Promise.allSettled([fromGit])
  await rm(folder, { recursive: true, force: true })
}, INSTALL_TIMEOUT)

const asModule = (script: string) => `data:text/javascript,${encodeURIComponent(script)}`

const filesOf = async (app: string) =>
  (await readdir(join(app, "node_modules", manifest.name), { recursive: true })).toSorted()

function itWorksIn(app: string) {
  it("runs the quickstart", async () => {
    const args = ["quickstart", "--seats", "40", "--processes", "2", "--json"]
    const result = JSON.parse(await run(app, join(app, "node_modules/.bin/solid-objects"), ...args))
    expect(result).toMatchObject({ sold: 40, passed: true })
  })

  it("leaves the application one copy of effect, and bundles none", async () => {
    const locked = Object.keys(
      (await import(join(app, "package-lock.json"), { with: { type: "json" } })).default.packages,
    )
    expect(locked.filter((path) => path.endsWith("node_modules/effect"))).toEqual(["node_modules/effect"])
    const script = `
      import * as Effect from "effect/Effect"
      import { SolidObjects } from "solid-objects/effect"
      console.log(Object.getPrototypeOf(SolidObjects.wakeUpCapability) === Object.getPrototypeOf(Effect.flatMap(Effect.service({}), String)))`
    expect(await evaluate(app, script)).toBe("true\n")
  })
}

async function expectToCompileOnSeven(app: string, names: Array<string>, options = {}) {
  const tsconfig = await writeConsumer(app, "seven", names, options, exampleFiles)
  expect(await run(app, "node", join(root, "node_modules/typescript/bin/tsc"), "--project", tsconfig)).toBe("")
}

describe("installed from a tarball", { timeout: 100_000 }, () => {
  itWorksIn(bare)

  it("has types for Node that compile on TypeScript 7 with no optional driver", () =>
    expectToCompileOnSeven(bare, nodeNames))

  it("imports each entry point with no optional driver, and prints nothing", async () => {
    for (const name of optionalPeers) expect(existsSync(join(bare, "node_modules", name)), name).toBe(false)
    const workers = `
      import { registerHooks } from "node:module"
      const standIn = ${JSON.stringify(asModule("export class DurableObject {}"))}
      registerHooks({ resolve: (name, context, next) => next(name === "cloudflare:workers" ? standIn : name, context) })`
    // Each has its own process, since what another had loaded could hide a fault in the order of the chunks.
    for (const { name, host } of entries) {
      const flags = host === "cloudflare" ? ["--import", asModule(workers)] : []
      const ended = await attempt(bare, "node", ...flags, "--input-type=module", "-e", `import "${name}"`)
      expect(ended, name).toEqual({ code: 0, stdout: "", stderr: "" })
    }
  })

  it("runs the README's examples", async () => {
    expect(examples.length).toBeGreaterThanOrEqual(2)
    for (const { file, code } of examples) {
      const cwd = await mkdtemp(join(bare, "example-"))
      expect(await run(cwd, "node", join(bare, file))).toContain(/\/\/ => (.+)/.exec(code)![1])
    }
  })

  it.each([
    ["a short command", [MAIN, "--version"], "cli/Command.js"],
    ["the Promise API", ["-e", 'import("solid-objects")'], "Effect.js"],
    ["the Effect API", ["-e", 'import("solid-objects/effect")'], "Effect.js"],
  ])("loads no server, child process, page or exporter for %s", async (_, args, needed) => {
    const script = `
      import { registerHooks } from "node:module"
      registerHooks({ load: (url, context, next) => (console.error(url), next(url, context)) })`
    const { stderr } = await attempt(bare, "node", "--import", asModule(script), ...args)
    expect(stderr).toContain(`effect/dist/${needed}`)
    expect(stderr).not.toMatch(/node:http|node:child_process|dashboard|HttpRouter|observability/i)
  })
})

const candidates = [...process.env.PATH!.split(delimiter), "/usr/bin"].map((each) => join(each, "node"))
const versions = await Promise.all(
  [...new Set(candidates)].filter(existsSync).map(async (path) => ({
    path,
    major: Number.parseInt((await attempt(folder, path, "--version")).stdout.slice(1)),
  })),
)
const oldNode = versions.find(({ major }) => major >= 18 && major < 24)?.path

const IMITATION = `
  import { registerHooks } from "node:module"
  Object.defineProperty(process.versions, "node", { value: "20.1.0" })
  registerHooks({ resolve: (name, context, next) => next(name.replace("node:sqlite", "node:absent"), context) })`

describe.each([
  ["an imitation of Node 20", ["node", "--import", asModule(IMITATION)]],
  ...(oldNode ? [["this machine's old Node", [oldNode]]] : []),
])("on %s", { timeout: 100_000 }, (_, [node, ...flags]) => {
  const LINE = /^solid-objects needs Node\.js 24 or newer, and this is v[\d.]+\.$/

  it("the executable says so in one line", async () => {
    const { code, stdout, stderr } = await attempt(bare, node, ...flags, MAIN, "quickstart")
    expect({ code, stdout }).toEqual({ code: 1, stdout: "" })
    expect(stderr.trimEnd()).toMatch(LINE)
  })

  it("importing any entry point for Node fails with that line", async () => {
    const names = namesFor("node")
    const script = `
      for (const name of ${JSON.stringify(names)}) console.log(await import(name).then(() => name, (error) => error.message))`
    const lines = (await run(bare, node, ...flags, "--input-type=module", "-e", script)).trimEnd().split("\n")
    expect(lines).toEqual(names.map(() => expect.stringMatching(LINE)))
  })
})

// These follow the other tests of the bare application, because they add to it. Each install removes the one before it.
describe("an optional driver", { timeout: 200_000 }, () => {
  it.for([
    ["@effect/sql-pg", "postgresql"],
    ["@effect/sql-mysql2", "mysql"],
    ["redis", "redis"],
  ])("%s is asked for by name, and is enough", async ([driver, server], { skip }) => {
    skip(!serverUrls[server], `There is no ${server} server.`)
    const family = server === "redis" ? "sqlite" : server
    const scratch = await scratchDatabase(family)
    onTestFinished(scratch.drop)
    const script = `
      import { Actor, createRuntime } from "solid-objects"
      import { ${family} as open } from "solid-objects/database/${family}"
      import { redisWakeUp } from "solid-objects/wake-up/redis"
      class Echo extends Actor { static actorType = "Echo"; say({ word }) { return word } }
      const runtime = createRuntime({
        database: open(${JSON.stringify({ [family === "sqlite" ? "path" : "connectionString"]: scratch.url })}),
        ${server === "redis" ? `wakeUp: redisWakeUp({ url: ${JSON.stringify(serverUrls.redis)} }),` : ""}
        authorizeMessage: () => true,
      })
      await runtime.install()
      console.log(await runtime.ref(Echo, "a").say({ word: "answered" }), JSON.stringify(await runtime.wakeUpCapability()))
      await runtime.close()`
    const without = await attempt(bare, "node", "--input-type=module", "-e", script)
    expect(without.stdout + without.stderr).toContain(`is not installed. Run: npm install ${driver}`)

    await install(bare, "--no-save", pinned(driver))
    const { code, stdout, stderr } = await attempt(bare, "node", "--input-type=module", "-e", script)
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" })
    expect(stdout).toMatch(server === "redis" ? /^answered .*"adapter":"redis"/ : /^answered/)
  })
})

describe("installed from a git URL", { timeout: 100_000 }, () => {
  beforeAll(() => fromGit, INSTALL_TIMEOUT)
  itWorksIn(full)

  it("has the same files either way: the build, the licence and the notes", async () => {
    const files = await filesOf(bare)
    expect(await filesOf(full)).toEqual(files)
    expect(files.filter((file) => !/^dist\b[^.]*(\.js|\.d\.ts)?$/.test(file))).toEqual([
      "CHANGELOG.md",
      "LICENSE",
      "README.md",
      "package.json",
    ])
  })

  it.each(entries.filter(({ host }) => host !== "node"))(
    "bundles $name with only what its host has",
    async ({ name, host }) => {
      const imported = new Set<string>()
      const { output } = await build({
        cwd: full,
        input: name,
        platform: "browser",
        external: (id) => (imported.add(id), isFromHost(id)),
        onLog(_, { code, message }) {
          if (code === "UNRESOLVED_IMPORT") throw new Error(message)
        },
        write: false,
      })
      expect(output[0].exports).not.toEqual([])
      const provided = host === "cloudflare" ? ["cloudflare:workers", "node:async_hooks"] : []
      expect([...imported].filter((id) => isFromHost(id) && !provided.includes(id))).toEqual([])
      const drivers = optionalPeers.filter((peer) => [...imported].some((id) => `${id}/`.startsWith(`${peer}/`)))
      expect(drivers.filter((driver) => !OWN_DRIVERS[driver]?.test(name))).toEqual([])
    },
  )
})

describe("its types", { timeout: 100_000 }, () => {
  const everyName = entries.map(({ name }) => name)
  let declarations: ReturnType<typeof readDeclarations>
  beforeAll(async () => {
    await fromGit
    declarations = readDeclarations(full, await writeConsumer(full, "everything", everyName, {}, exampleFiles))
  }, INSTALL_TIMEOUT)

  it("compile in a strict consumer on TypeScript 5.9", () => {
    expect(declarations.version).toMatch(/^5\.9\./)
    expect(declarations.errors()).toEqual([])
  })

  it("compile on TypeScript 7, resolved as a bundler does", () =>
    expectToCompileOnSeven(full, everyName, { module: "preserve" }))

  it("never say any", () => expect(declarations.anys()).toEqual([]))

  it("have a doc comment on every export", () => {
    expect(declarations.exported).toEqual(expect.arrayContaining(["createRuntime", "layerConfig", "Rejected"]))
    expect(declarations.undocumented()).toEqual([])
  })
})
