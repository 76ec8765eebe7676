import { execFile } from "node:child_process"
import { join } from "node:path"
import { promisify } from "node:util"

/** Runs one of this folder's commands in a process of its own. */
export const runScript = (path: string, ...args: Array<string>): Promise<{ code: number; output: string }> =>
  promisify(execFile)(process.execPath, ["--expose-gc", join(import.meta.dirname, path), ...args], {
    maxBuffer: 2 ** 26,
    timeout: 280_000,
  }).then(
    ({ stdout }) => ({ code: 0, output: stdout }),
    ({ code, stdout, stderr }) => ({ code, output: stdout + stderr }),
  )
