import { Actor } from "solid-objects"

export class Notes extends Actor {
  static actorType = "Notes"
  lines: Array<number> = []
  write({ lines }) {
    for (const line of lines) this.transmit().append({ line })
  }
  writeAndFail({ line }) {
    this.transmit().append({ line })
    this.reject("no", { message: "No." })
  }
  append({ line = -1 }) {
    this.lines.push(line)
  }
}

export const range = (length: number, from = 0) => Array.from({ length }, (_, index) => from + index)

export const envelope = (change = {}) => ({
  effectId: "e1",
  actorType: "Notes",
  actorId: "a",
  operation: "append",
  arguments: { line: 1 },
  ...change,
})
