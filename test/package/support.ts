import { execFile } from "node:child_process"
import { cp, mkdir, symlink, utimes, writeFile } from "node:fs/promises"
import { delimiter, dirname, join } from "node:path"
import manifest from "../../package.json" with { type: "json" }
import { root } from "../cli/support.ts"

const HOSTS = { node: "node", testing: "node", browser: "browser", cloudflare: "cloudflare" }

/** Every entry point. Its folder says where it runs, and one that names no host runs on all. */
export const entries = Object.entries(manifest.exports).map(([subpath, target]) => ({
  name: manifest.name + subpath.slice(1),
  host: HOSTS[target.default.split("/")[2]] ?? "any",
}))

export const namesFor = (...hosts: Array<string>) =>
  entries.filter(({ host }) => hosts.includes(host)).map(({ name }) => name)

/** A package at the version that this checkout is tested with. */
export const pinned = (name: string) => `${name}@${manifest.devDependencies[name]}`

// As in a user's shell: nothing from `npm test`, and none of this checkout's programs.
const path = process.env.PATH!.split(delimiter).filter((folder) => !folder.includes("node_modules"))
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(npm_(?!config_.*(registry|cache))|GIT_)/.test(name)),
  ),
  PATH: [dirname(process.execPath), ...path].join(delimiter),
  NO_COLOR: "1",
  FORCE_COLOR: undefined,
}

export const attempt = (cwd: string, command: string, ...args: Array<string>) =>
  new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) =>
    execFile(command, args, { cwd, env, timeout: 280_000, maxBuffer: 2 ** 24 }, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    ),
  )

/** Resolves with the output of a command that must succeed. */
export async function run(cwd: string, command: string, ...args: Array<string>) {
  const { code, stdout, stderr } = await attempt(cwd, command, ...args)
  if (code !== 0) throw new Error(`${command} ${args.join(" ")} ended with ${String(code)}.\n${stdout}${stderr}`)
  return stdout
}

export const evaluate = (cwd: string, script: string) => run(cwd, "node", "--input-type=module", "-e", script)

export const install = (cwd: string, ...args: Array<string>) =>
  run(cwd, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", ...args)

/** Commits a copy of the working tree to a new repository, so that nothing is built in this checkout. */
export async function makeRepository(folder: string) {
  const files = [
    "package.json",
    "package-lock.json",
    "tsconfig.json",
    ".gitignore",
    "README.md",
    "CHANGELOG.md",
    "LICENSE",
  ]
  for (const name of [...files, "src", "scripts", "docs"])
    await cp(join(root, name), join(folder, name), { recursive: true })
  const settings = ["user.name=Test", "user.email=test@example.invalid", "commit.gpgsign=false"].flatMap((each) => [
    "-c",
    each,
  ])
  for (const args of [["init"], ["add", "."], ["commit", "--message=Copy"]])
    await run(folder, "git", ...settings, ...args)
  // Packing borrows this checkout's dependencies, and would install its own if the lockfile looked newer.
  await utimes(join(folder, "package-lock.json"), 1, 1)
  await symlink(join(root, "node_modules"), join(folder, "node_modules"), "junction")
}

/** Installs packages in a new, empty application. */
export async function makeApplication(folder: string, ...packages: Array<string>) {
  await mkdir(folder)
  await writeFile(join(folder, "package.json"), '{ "private": true, "type": "module" }')
  await install(folder, ...packages)
}
