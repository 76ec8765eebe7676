import type { Position } from "./frames.ts"

/** Whether `next` is news to someone who has seen `seen`. A new incarnation starts its revisions again. */
export const isAhead = (next: Position, seen: Position | undefined): boolean =>
  next.instanceId !== seen?.instanceId || BigInt(next.revision) > BigInt(seen.revision)

/** Lets each revision through once, and none after a later one. Every name has a fence of its own. */
export class RevisionFence {
  readonly #seen = new Map<string | undefined, Position>()

  /** Moves the fence if the position is ahead of it, and says whether it was. */
  admit({ instanceId, revision }: Position, name?: string): boolean {
    const position = { instanceId, revision }
    if (!isAhead(position, this.#seen.get(name))) return false
    this.#seen.set(name, position)
    return true
  }

  forget(name: string): void {
    this.#seen.delete(name)
  }
}
