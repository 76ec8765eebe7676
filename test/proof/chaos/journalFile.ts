// The journal of a chaos run: one file, to which every process appends lines of JSON.
import { closeSync, openSync, readFileSync, writeSync } from "node:fs"
import { isSuccess } from "../checker/answers.ts"
import type { Note } from "../workload/journal.ts"

/** One synchronous append for each note, so that SIGKILL loses none that was acted on. */
export function appendingTo(path: string): (note: Note) => void {
  const file = openSync(path, "a")
  return (note) => void writeSync(file, `${JSON.stringify(note)}\n`)
}

export class JournalReader {
  readonly notes: Array<Note> = []
  successes = 0
  private readonly file: number
  private unfinishedLine = ""

  constructor(path: string) {
    this.file = openSync(path, "w+")
  }

  catchUp(): this {
    const lines = (this.unfinishedLine + readFileSync(this.file, "utf8")).split("\n")
    this.unfinishedLine = lines.pop()!
    for (const line of lines) {
      const note: Note = JSON.parse(line)
      this.notes.push(note)
      if (isSuccess(note)) this.successes++
    }
    return this
  }

  [Symbol.dispose](): void {
    closeSync(this.file)
  }
}
