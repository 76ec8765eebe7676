import * as Effect from "effect/Effect"
import { readdirSync, rmSync, statSync } from "node:fs"
import { dirname, join } from "node:path"
import { createSidecar, sidecarDirectory, stillInPlace } from "../database/sidecar.ts"
import { type InBackground, keepPinging } from "../keepConnected.ts"
import type { ProcessLock } from "./processLock.ts"

const SUFFIX = ".lock"
const CHECK_INTERVAL = 1_000
// A younger file may be one that its process has made and is about to lock.
const SWEEP_AFTER = 60_000

// Not imported: an old Node would fail on the import, before it could be told which version is needed.
const openFile = (path: string, readOnly: boolean) =>
  new (process.getBuiltinModule("node:sqlite").DatabaseSync)(path, { readOnly })

/** Removes the file if nobody holds it, and says whether it is gone. Readers share their lock with each other. */
function removeIfFree(path: string): boolean {
  try {
    const reader = openFile(path, true)
    try {
      reader.exec("PRAGMA schema_version")
    } finally {
      reader.close()
    }
    rmSync(path, { force: true })
    return true
  } catch {
    return statSync(path, { throwIfNoEntry: false }) === undefined
  }
}

function sweep(directory: string): void {
  for (const name of readdirSync(directory)) {
    const path = join(directory, name)
    const made = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity
    if (name.endsWith(SUFFIX) && Date.now() - made > SWEEP_AFTER) removeIfFree(path)
  }
}

/**
 * The operating system's lock on an empty database, one for each process. Node has no file locks of its own, and
 * SQLite's also hold between runtimes and threads of one process.
 */
export const sqliteLock = (file: string, inBackground: InBackground): ProcessLock => ({
  take: Effect.fnUntraced(function* (key) {
    const path = yield* Effect.try(() => createSidecar(file, key + SUFFIX))
    yield* Effect.ignore(Effect.try(() => sweep(dirname(path))))
    const holder = yield* Effect.acquireRelease(
      Effect.try(() => openFile(path, false)),
      (opened) => Effect.sync(() => (opened.close(), removeIfFree(path))),
    )
    yield* Effect.try(() => holder.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE"))
    return { lost: keepPinging(stillInPlace(path), CHECK_INTERVAL, inBackground) }
  }),
  areFree: (keys) =>
    Effect.try(() => {
      const directory = sidecarDirectory(file)
      // Without the directory this process cannot see the others' locks at all, and that proves nothing.
      statSync(directory)
      return keys.map((key) => removeIfFree(join(directory, key + SUFFIX)))
    }),
})
