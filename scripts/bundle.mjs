// Builds dist/ from the entry points in package.json; tsc adds the declarations. Node spends about a millisecond on
// each module that it loads, so what most entry points share goes into two chunks. Nothing is minified.
import { posix } from "node:path"
import { build } from "rolldown"
import manifest from "../package.json" with { type: "json" }
import { pureCalls } from "./pureCalls.mjs"

const BROWSER = "browser/index"
const NODE_CHECK = "node/requireNode"

const published = [...Object.values(manifest.exports).map((target) => target.default), ...Object.values(manifest.bin)]
const names = published.map((path) => path.replaceAll(/^(\.\/)?dist\/|\.js$/g, ""))

const checkNodeFirst = ({ isEntry, name }) =>
  isEntry && /^(node|testing)\//.test(name) && name !== NODE_CHECK
    ? `import "./${posix.relative(posix.dirname(name), NODE_CHECK)}.js";`
    : ""

const bundle = (entries, extra = {}, groups = []) =>
  build({
    input: { ...Object.fromEntries(entries.map((name) => [name, `./src/${name}.ts`])), ...extra },
    // Every package stays a dependency, except the bundler's own helpers.
    external: /^(?![./\0]|@oxc-project\/)/,
    platform: "neutral",
    plugins: [pureCalls],
    treeshake: { moduleSideEffects: "no-external" },
    output: {
      dir: "dist",
      chunkFileNames: "chunks/[name]-[hash].js",
      banner: checkNodeFirst,
      codeSplitting: { groups },
    },
  })

await bundle(
  [...names.filter((name) => name !== BROWSER), NODE_CHECK],
  // The quickstart forks its box office from beside its own chunk.
  { "chunks/boxOffice": "./src/cli/quickstart/boxOffice.ts" },
  // Only folders that run on every host, so that no page or Worker is handed a module of Node's.
  [
    {
      name: "engine",
      test: /src[\\/](protocol|domain|services|actor|store|engine|realtime|admin|roles|runtime)[\\/]/,
      minShareCount: 5,
    },
    { name: "promise", test: /src[\\/]promise[\\/]/, minShareCount: 3 },
  ],
)
// Pages load the browser client as it is, so it is one file.
await bundle([BROWSER])
