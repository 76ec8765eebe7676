// An oxlint plugin that holds the layering of src/.
import { dirname, join, relative, resolve, sep } from "node:path"

/** The folders of src/, lowest rank first. A folder imports only from itself and from strictly lower ranks. */
const RANKS = [
  ["protocol"],
  ["domain"],
  ["services"],
  ["actor", "store", "drivers"],
  ["engine"],
  ["realtime", "transmit", "admin", "remote"],
  ["roles", "dashboard"],
  ["runtime"],
  ["promise"],
  ["node", "browser", "cloudflare"],
  ["cli", "testing"],
]

/** The folders that may import platform modules and driver packages. The others run on every host. */
const PLATFORM_FOLDERS = ["drivers", "node", "browser", "cloudflare", "cli", "testing"]

const source = join(import.meta.dirname, "..", "src")
const folderOf = (path) => relative(source, path).split(sep)[0]
const rankOf = (folder) => RANKS.findIndex((folders) => folders.includes(folder))

/** Why the file at `path` may not import `specifier`, or `undefined` if it may. */
function violation(path, specifier) {
  const folder = folderOf(path)
  if (rankOf(folder) < 0)
    return `src/${folder} has no rank. Move the file, or add its folder to scripts/importOrder.mjs.`
  if (specifier.startsWith(".")) {
    const target = folderOf(resolve(dirname(path), specifier))
    if (target === folder || (rankOf(target) >= 0 && rankOf(target) < rankOf(folder))) return undefined
    return `${folder}/ may import only from itself and from lower ranks, and ${target}/ is neither.`
  }
  if (folder === "protocol") return "protocol/ has no dependencies."
  if (specifier === "effect") return 'Import one module, as in `import * as Effect from "effect/Effect"`.'
  if (specifier.split("/")[0] === "solid-objects") return "Import the source by its relative path."
  if (specifier.startsWith("effect/") || PLATFORM_FOLDERS.includes(folder)) return undefined
  return `${specifier} may be imported only in ${PLATFORM_FOLDERS.join("/, ")}/.`
}

const importOrder = {
  create(context) {
    function check({ source: specifier }) {
      const message = typeof specifier?.value === "string" && violation(context.filename, specifier.value)
      if (message) context.report({ node: specifier, message })
    }
    return {
      ImportDeclaration: check,
      ImportExpression: check,
      ExportAllDeclaration: check,
      ExportNamedDeclaration: check,
      TSImportType: check,
    }
  },
}

export default { meta: { name: "layout" }, rules: { "import-order": importOrder } }
