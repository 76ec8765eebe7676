// Preloaded into child processes, so that the public names lead to the source as they do under Vitest.
import { enableCompileCache, registerHooks } from "node:module"
import manifest from "../../package.json" with { type: "json" }

const sources = new Map(
  Object.entries(manifest.exports).map(([subpath, target]) => [
    manifest.name + subpath.slice(1),
    new URL(target.default.replace(/^\.\/dist\/(.+)\.js$/, "../../src/$1.ts"), import.meta.url).href,
  ]),
)

enableCompileCache()
registerHooks({ resolve: (specifier, context, next) => next(sources.get(specifier) ?? specifier, context) })
