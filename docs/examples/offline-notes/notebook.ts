import { Actor, broadcastValue } from "solid-objects/core"

export interface Note {
  readonly text: string
  readonly writtenAt: number
}

const SHOWN = 50

/** The same class runs in the browser and on the server. */
export class Notebook extends Actor {
  static override actorType = "Notebook"
  notes: Array<Note> = []

  /** On the device. The note and its transmit are one commit. */
  write(note: Note) {
    this.record(note)
    this.transmit().record(note)
  }

  /** On both sides. */
  record({ text, writtenAt }: Note) {
    if (typeof text !== "string" || text.trim() === "" || text.length > 200 || !Number.isSafeInteger(writtenAt))
      this.reject("invalid_note", { message: "A note has 1 to 200 characters." })
    this.notes.push({ text: text.trim(), writtenAt })
  }

  override observables() {
    return { count: broadcastValue(this.notes.length), latest: broadcastValue(this.notes.slice(-SHOWN)) }
  }
}
