// Processes that share a SQLite file coordinate through small files in a directory beside it. None holds data.
import * as Effect from "effect/Effect"
import {
  chmodSync,
  closeSync,
  constants,
  existsSync,
  fchmodSync,
  mkdirSync,
  openSync,
  realpathSync,
  statSync,
} from "node:fs"
import { join } from "node:path"

/** The file that a SQLite client's `filename` names, or nothing for a database in memory. */
export function databaseFile(filename: string | undefined): string | undefined {
  if (!filename || /^(?:file:)?:memory:|^file:.*[?&](?:mode=memory|vfs=memdb)/.test(filename)) return undefined
  return filename.startsWith("file:")
    ? decodeURIComponent(filename.replace(/^file:(?:\/\/[^/]*)?|[?#].*$/g, ""))
    : filename
}

/** The same for every path that leads to the file. */
export const sidecarDirectory = (file: string): string => `${realpathSync(file)}-solid-objects`

/** Creates what is missing with the database's own permissions, as SQLite does for its WAL. */
export function createSidecar(file: string, name: string): string {
  const directory = sidecarDirectory(file)
  const mode = statSync(file).mode & 0o666
  if (mkdirSync(directory, { recursive: true })) chmodSync(directory, mode | ((mode & 0o444) >> 2))
  const path = join(directory, name)
  if (existsSync(path)) return path
  const descriptor = openSync(path, constants.O_CREAT | constants.O_WRONLY, mode)
  fchmodSync(descriptor, mode)
  closeSync(descriptor)
  return path
}

/** Gives an effect that fails once the path no longer leads to the file that is there now. Keep that file open. */
export function stillInPlace(path: string): Effect.Effect<void, unknown> {
  const { ino } = statSync(path, { bigint: true })
  return Effect.try(() => {
    if (statSync(path, { bigint: true }).ino !== ino) throw new Error("The file was replaced.")
  })
}
