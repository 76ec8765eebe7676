import { availableParallelism } from "node:os"
import { join } from "node:path"
import { defineConfig } from "vitest/config"
import manifest from "../package.json" with { type: "json" }

const root = join(import.meta.dirname, "..")

// Tests and examples import the public names, and get the source behind each.
const alias = Object.entries(manifest.exports).map(([subpath, target]) => ({
  find: new RegExp(`^${manifest.name}${subpath.slice(1)}$`),
  replacement: join(root, target.default.replace(/^\.\/dist\/(.+)\.js$/, "src/$1.ts")),
}))

export default defineConfig({
  root,
  resolve: { alias },
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: ["test/support/servers.ts"],
    // Loading Effect takes longer than most files' tests, so workers keep their modules and child processes share a cache.
    isolate: false,
    env: { NODE_COMPILE_CACHE: join(root, "node_modules/.cache/compiled") },
    // Tests mostly wait for a server or a child process, so every core can have a worker.
    maxWorkers: availableParallelism(),
    testTimeout: 30_000,
    hookTimeout: 60_000,
  },
})
