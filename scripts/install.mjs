// Installs what development needs, on demand. Plain JavaScript, because it runs before Node 24 is there.
import { spawnSync } from "node:child_process"
import { existsSync, rmSync, statSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"

/** The root of the checkout. */
export const root = fileURLToPath(new URL("..", import.meta.url))

// An installer's progress goes to stderr, so that stdout belongs to the command that was asked for.
const stdio = ["ignore", 2, 2]

/** The path of `program` in `.tools/<name>`, after taking `spec` from conda-forge if it is not there yet. */
export function fromCondaForge({ name, spec, program, title }) {
  const prefix = join(root, ".tools", name)
  const path = join(prefix, "bin", program)
  if (existsSync(path)) return path
  if (spawnSync("micromamba", ["--version"]).error) {
    throw new Error(`Install ${title}, or install micromamba and it will be fetched into .tools/ for you.`)
  }
  console.error(`Fetching ${title} from conda-forge into .tools/${name}`)
  const args = ["create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "-c", "conda-forge", spec]
  if (spawnSync("micromamba", args, { stdio }).status === 0) return path
  rmSync(prefix, { recursive: true, force: true })
  throw new Error(`micromamba could not fetch ${spec}. Install ${title}.`)
}

/** Installs the locked dependencies of the package in `directory`, if they are missing or older than the lockfile. */
export function installDependencies(directory) {
  const modified = (file) => statSync(join(directory, file), { throwIfNoEntry: false })?.mtimeMs ?? 0
  if (modified("node_modules/.package-lock.json") >= modified("package-lock.json")) return
  const args = ["install", "--no-save", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"]
  const { status } = spawnSync("npm", [...args, "--loglevel=error", "--prefix", directory], { stdio })
  if (status !== 0) throw new Error(`npm could not install the dependencies of ${directory}.`)
}
