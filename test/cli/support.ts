import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtemp, rm, symlink, writeFile } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"

export const root = join(import.meta.dirname, "..", "..")
export const main = join(root, "src/cli/main.ts")

/** Starts Node with the public names leading to the source. */
export function startNode(args: ReadonlyArray<string>, options: { cwd?: string; env?: object } = {}) {
  const child = spawn(process.execPath, ["--import", join(root, "test/processes/fromSource.ts"), ...args], {
    cwd: options.cwd,
    env: { ...process.env, NO_COLOR: "1", FORCE_COLOR: undefined, ...options.env },
    timeout: 100_000,
    killSignal: "SIGKILL",
  })
  const output = { stdout: "", stderr: "" }
  for (const name of ["stdout", "stderr"] as const)
    child[name].setEncoding("utf8").on("data", (text) => (output[name] += text))
  return { child, output, ended: once(child, "close").then(([code]) => ({ code, ...output })) }
}

/** A temporary folder that can import this package's dependencies, as an application's can. */
export async function scratchProject(files: Record<string, string> = {}) {
  const path = await mkdtemp(join(tmpdir(), "solid-objects-project-"))
  await symlink(join(root, "node_modules"), join(path, "node_modules"), "junction")
  for (const [name, text] of Object.entries({ "package.json": '{ "type": "module" }', ...files }))
    await writeFile(join(path, name), text)
  return { path, remove: () => rm(path, { recursive: true, force: true }) }
}
