// Builds dist/ from the entry points in package.json; tsc adds the declarations. Node spends about a millisecond on each
// module that it loads, so a few chunks start a fifth faster than one file for each source file. Nothing is minified.
import { build } from "rolldown"
import manifest from "../package.json" with { type: "json" }

const BROWSER = "browser/index"

const published = [...Object.values(manifest.exports).map((target) => target.default), ...Object.values(manifest.bin)]
const names = published.map((path) => path.replaceAll(/^(\.\/)?dist\/|\.js$/g, ""))

const bundle = (entries, extra = {}) =>
  build({
    input: { ...Object.fromEntries(entries.map((name) => [name, `./src/${name}.ts`])), ...extra },
    // Every package stays a dependency, except the bundler's own helpers.
    external: /^(?![./\0]|@oxc-project\/)/,
    platform: "neutral",
    output: { dir: "dist", chunkFileNames: "chunks/[name]-[hash].js" },
  })

// The quickstart forks its box office from beside its own chunk.
await bundle(
  names.filter((name) => name !== BROWSER),
  { "chunks/boxOffice": "./src/cli/quickstart/boxOffice.ts" },
)
// Pages load the browser client as it is, so it is one file.
await bundle([BROWSER])
