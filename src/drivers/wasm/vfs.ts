// The library's own OPFS file system lets a full quota throw through SQLite's stack, and keeps the handles that it got
// when opening fails halfway, as it can while the last tab's worker is still ending. This one is given open files.
import { Code } from "./errors.ts"
import type { WasmModule } from "./load.ts"

/** A `FileSystemSyncAccessHandle`. */
export interface SyncFile {
  read(into: Uint8Array, options: { at: number }): number
  write(from: Uint8Array, options: { at: number }): number
  truncate(size: number): void
  getSize(): number
  flush(): void
  close(): void
}

const SHORT_READ = 522
const SECTOR_SIZE = 4_096
/** A write changes no byte outside its range, as SQLite assumes of every desktop file system. */
const POWERSAFE_OVERWRITE = 0x1000

const joinHalves = (low: number, high: number): number => high * 2 ** 32 + (low >>> 0)

export const isQuotaError = (error: unknown): boolean => error instanceof Error && error.name === "QuotaExceededError"

function attempt(action: () => number | void): number {
  try {
    return action() ?? Code.ok
  } catch (error) {
    return isQuotaError(error) ? Code.full : Code.io
  }
}

/** SQLite's file methods over files that stay open: an empty one counts as absent. A Web Lock stands in for locking. */
export function makeVfs(module: WasmModule, files: ReadonlyMap<string, SyncFile>) {
  const opened = new Map<number, SyncFile>()
  const named = (name: number) => files.get(module.UTF8ToString(name))
  const bytes = (pointer: number, length: number) => module.HEAPU8.subarray(pointer, pointer + length)
  const answer = (pointer: number, value: number): number => (module.setValue(pointer, value, "i32"), Code.ok)
  return {
    xOpen(_vfs: number, name: number, id: number, flags: number, outFlags: number) {
      const file = named(name)
      if (!file) return Code.cannotOpen
      opened.set(id, file)
      return outFlags === 0 ? Code.ok : answer(outFlags, flags)
    },
    xClose: (id: number) => (opened.delete(id), Code.ok),
    xAccess: (_vfs: number, name: number, _flags: number, out: number) =>
      attempt(() => answer(out, named(name)?.getSize() ? 1 : 0)),
    xDelete: (_vfs: number, name: number) =>
      attempt(() => {
        named(name)?.truncate(0)
        named(name)?.flush()
      }),
    xFullPathname(_vfs: number, name: number, _size: number, out: number) {
      module.HEAPU8.copyWithin(out, name, module.HEAPU8.indexOf(0, name) + 1)
      return Code.ok
    },
    xRead: (id: number, pointer: number, length: number, low: number, high: number) =>
      attempt(() => {
        const read = opened.get(id)!.read(bytes(pointer, length), { at: joinHalves(low, high) })
        return read === length ? Code.ok : (bytes(pointer, length).fill(0, read), SHORT_READ)
      }),
    // A private window reports a full quota by a wrong count, without throwing.
    xWrite: (id: number, pointer: number, length: number, low: number, high: number) =>
      attempt(() =>
        opened.get(id)!.write(bytes(pointer, length), { at: joinHalves(low, high) }) === length ? Code.ok : Code.full,
      ),
    xTruncate: (id: number, low: number, high: number) =>
      attempt(() => opened.get(id)!.truncate(joinHalves(low, high))),
    xSync: (id: number) => attempt(() => opened.get(id)!.flush()),
    xFileSize: (id: number, out: number) =>
      attempt(() => new DataView(module.HEAPU8.buffer).setBigInt64(out, BigInt(opened.get(id)!.getSize()), true)),
    xCheckReservedLock: (_id: number, out: number) => answer(out, 0),
    xSectorSize: () => SECTOR_SIZE,
    xDeviceCharacteristics: () => POWERSAFE_OVERWRITE,
  }
}
