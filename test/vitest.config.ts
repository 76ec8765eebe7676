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
    testTimeout: 30_000,
    hookTimeout: 60_000,
  },
})
