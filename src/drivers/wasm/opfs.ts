import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schedule from "effect/Schedule"
import { holdLock } from "../tabs/webLocks.ts"
import { StorageQuotaExceeded, StorageUnavailable } from "../../domain/errors.ts"
import { isQuotaError, type SyncFile } from "./vfs.ts"

type WorkerFileHandle = FileSystemFileHandle & { createSyncAccessHandle(): Promise<SyncFile> }

/** What SQLite appends to a database's name. */
const SUFFIXES = ["", "-wal", "-journal"]

const NO_OPFS =
  "Persistent storage needs a dedicated worker on an https or localhost page. " +
  'Open the database in new Worker(url, { type: "module" }), or pass storage: "temporary".'

function explain(cause: unknown): StorageUnavailable | StorageQuotaExceeded {
  if (isQuotaError(cause))
    return new StorageQuotaExceeded("This site's storage quota is used up. Free some space.", { cause })
  const message =
    `The browser refused persistent storage (${String(cause)}). A private window or a setting that blocks site data ` +
    'can do that. Allow it, or pass storage: "temporary".'
  return new StorageUnavailable(message, { cause })
}

const ask = <A>(request: () => Promise<A>) => Effect.tryPromise({ try: request, catch: explain })

const inUse = new Set<FileSystemHandle>()

/** In Chromium a request may never be answered unless something refers to its handle meanwhile. */
async function through<Handle extends FileSystemHandle, A>(
  found: Promise<Handle>,
  request: (handle: Handle) => Promise<A>,
): Promise<A> {
  const handle = await found
  inUse.add(handle)
  return request(handle).finally(() => inUse.delete(handle))
}

const folder = (parent: Promise<FileSystemDirectoryHandle>, name: string): Promise<FileSystemDirectoryHandle> =>
  through(parent, (handle) => handle.getDirectoryHandle(name, { create: true }))

// A worker's locks are released a moment before its files are.
const isStillOpen = ({ cause }: Error): boolean => cause instanceof Error && cause.name === "NoModificationAllowedError"

/** Opens a database's files, by suffix, until the scope closes. It waits for the worker that has them to end. */
export const openFiles = Effect.fnUntraced(
  function* (path: string, _waitMilliseconds: number) {
    if (!Predicate.hasProperty(globalThis, "FileSystemSyncAccessHandle")) return yield* new StorageUnavailable(NO_OPFS)
    const directory = yield* ask(() =>
      folder(folder(navigator.storage.getDirectory(), "solid-objects"), encodeURIComponent(path)),
    )
    yield* Effect.mapError(holdLock(`files:${path}`), explain)
    const open = (suffix: string) =>
      Effect.acquireRelease(
        ask(async () => {
          const found = directory.getFileHandle(`main${suffix}`, { create: true }) as Promise<WorkerFileHandle>
          return [suffix, await through(found, (handle) => handle.createSyncAccessHandle())] as const
        }),
        ([, file]) => Effect.sync(() => file.close()),
      ).pipe(Effect.retry({ while: isStillOpen, schedule: Schedule.spaced(10) }))
    return yield* Effect.forEach(SUFFIXES, open, { concurrency: "unbounded" })
  },
  (opening, path, duration) =>
    Effect.timeoutOrElse(opening, {
      duration,
      orElse: () =>
        new StorageUnavailable(
          `Another tab or worker has the database "${path}" open. Share it with startTabHost or sharedSqliteWasm.`,
        ),
    }),
)
