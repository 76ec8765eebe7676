import * as Latch from "effect/Latch"
import type { Address } from "../domain/address.ts"
import type { Draft } from "../domain/draft.ts"
import type { BroadcastRow, InstanceRow } from "../domain/records.ts"
import { RevisionFence } from "../protocol/fence.ts"
import type { Position } from "../protocol/frames.ts"
import { changesFrame, type Frame, storedFrame } from "./Frame.ts"

/** What may wait for one subscriber. Past either limit it is all dropped for one replay of the latest revision. */
const BACKLOG = { frames: 1_024, characters: 1_048_576 }

/** What one subscriber has yet to take. Nothing that is offered to it ever waits. */
export class Inbox {
  /** Opened for its reader some time after an offer. */
  readonly filled = Latch.makeUnsafe(true)
  private readonly onOffer: (inbox: Inbox) => void
  /** `undefined` when the next frame must be a replay. */
  private frames: Array<Frame> | undefined = undefined
  private characters = 0

  constructor(onOffer: (inbox: Inbox) => void) {
    this.onOffer = onOffer
  }

  get isEmpty(): boolean {
    return this.frames?.length === 0
  }

  offer(frame: Frame | undefined): void {
    const isFull = this.frames?.length === BACKLOG.frames || this.characters > BACKLOG.characters
    if (!frame || isFull) this.frames = undefined
    else if (this.frames) {
      this.frames.push(frame)
      this.characters += frame.text.length
    }
    this.onOffer(this)
  }

  /** The frames since the last take, or `undefined` for a replay. */
  take(): Array<Frame> | undefined {
    const { frames } = this
    this.frames = []
    this.characters = 0
    this.filled.closeUnsafe()
    return frames
  }
}

const isSameActor = (known: InstanceRow, next: InstanceRow): boolean => known.id === next.id || known.version === 0

/** One actor that somebody in this process subscribes to. It moves from one committed image to the next. */
export class Topic implements Address {
  readonly actorType: string
  readonly actorId: string
  readonly inboxes = new Set<Inbox>()
  /** The inboxes have been offered everything up to this image. */
  row: InstanceRow | undefined = undefined
  private readonly fence = new RevisionFence()

  constructor(address: Address) {
    this.actorType = address.actorType
    this.actorId = address.actorId
  }

  /** Follows a commit of this process, and says whether it could. Otherwise something was committed in between. */
  committed({ base, row, staged }: Draft): boolean {
    const known = this.row
    if (!known) return false
    if (known.id === row.id && row.revision <= known.revision) return true
    if (!isSameActor(known, row) || base.revision !== known.revision) return false
    this.row = row
    for (const { revision, intent } of staged?.broadcasts ?? [])
      this.publish({ instanceId: row.id, revision: String(revision) }, changesFrame(row, revision, intent.changes))
    return true
  }

  /**
   * Follows an image that was read when the topic was at `before`, with all the broadcasts since then if they are
   * known. Says whether it could: an image of another incarnation may be older than what was heard meanwhile.
   */
  read(before: InstanceRow | undefined, found: InstanceRow, since: ReadonlyArray<BroadcastRow> | undefined): boolean {
    const known = this.row
    if (known?.id === found.id && found.revision <= known.revision) return true
    if (known !== before && known?.id !== found.id) return false
    this.row = found
    if (!known || !since || !isSameActor(known, found)) {
      this.fence.admit({ instanceId: found.id, revision: String(found.revision) })
      for (const inbox of this.inboxes) inbox.offer(undefined)
      return true
    }
    for (const row of since) {
      if (row.revision > known.revision && row.revision <= found.revision)
        this.publish({ instanceId: row.instanceId, revision: String(row.revision) }, storedFrame(row))
    }
    return true
  }

  publish(position: Position, frame: Frame): void {
    if (this.fence.admit(position)) for (const inbox of this.inboxes) inbox.offer(frame)
  }
}
