// Runs a command with Node 24 and the dependencies in place, so that any npm script works first in a fresh clone.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { constants } from "node:os"
import { delimiter, dirname, join } from "node:path"
import { fromCondaForge, installDependencies, root } from "./install.mjs"

const [command, ...args] = process.argv.slice(2)

try {
  const node =
    Number.parseInt(process.versions.node) >= 24
      ? process.execPath
      : fromCondaForge({ name: "node", spec: "nodejs=24", program: "node", title: "Node.js 24 or newer" })
  process.env.PATH = [join(root, "node_modules", ".bin"), dirname(node), process.env.PATH].join(delimiter)
  installDependencies(root)

  const child = spawn(command, args, { stdio: "inherit" })
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => child.kill(signal))
  const [code, signal] = await once(child, "exit")
  process.exitCode = code ?? 128 + constants.signals[signal]
} catch (error) {
  console.error(error.message)
  process.exitCode = 1
}
