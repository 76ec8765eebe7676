// Finds a server's program, and an account that it agrees to run under.
import { spawnSync } from "node:child_process"
import { realpathSync } from "node:fs"
import { delimiter, join } from "node:path"
import { fromCondaForge } from "../install.mjs"
import { recipes, type ServerName } from "./recipes.ts"

const NOBODY = 65534

/** The server's program from PATH if the version fits, and otherwise from conda-forge. */
export function findProgram(name: ServerName): string {
  const { program, version, condaSpec, title } = recipes[name]
  // Debian keeps servers in /usr/sbin, which only root has on PATH.
  const found = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"]
    .map((directory) => join(directory, program))
    .find((path) => version.test(spawnSync(path, ["--version"], { encoding: "utf8" }).stdout ?? ""))
  if (found !== undefined) return realpathSync(found)
  if (condaSpec === undefined) throw new Error(`Install ${title}.`)
  return fromCondaForge({ name, spec: condaSpec, program, title })
}

export interface Account {
  readonly ids?: { readonly uid: number; readonly gid: number }
  /** Goes before the command. */
  readonly wrapper: ReadonlyArray<string>
}

/**
 * The servers refuse to run as root, so root runs them as nobody. Where nobody cannot reach the program, as in a
 * checkout under /root, a user namespace gives root that name instead.
 */
export function accountFor(program: string): Account {
  if (process.getuid?.() !== 0) return { wrapper: [] }
  const ids = { uid: NOBODY, gid: NOBODY }
  if (spawnSync(program, ["--version"], { ...ids, cwd: "/" }).status === 0) return { ids, wrapper: [] }
  return { wrapper: ["unshare", "--user", `--map-user=${NOBODY}`, `--map-group=${NOBODY}`] }
}
