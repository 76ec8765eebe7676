import type { ErrorSummary } from "../domain/errors.ts"
import { type InstanceRow, isLeased, mailboxLength } from "../domain/records.ts"
import type { ProcessRecord } from "./processes.ts"

/** What an actor waits for. */
export interface ActorWait {
  readonly waitingOn:
    | "nothing"
    | "actorPaused"
    | "staleOwner"
    | "messageClaimed"
    | "retryDelay"
    | "notYetAvailable"
    | "activationHeld"
    | "noWorker"
    | "readyUnclaimed"
  /** The same as one sentence, with the cure where there is one. */
  readonly explanation: string
}

interface Facts {
  readonly row: InstanceRow
  readonly head: { readonly operation: string; readonly error: ErrorSummary | null } | undefined
  /** The owner of a lease that is in force. */
  readonly process: ProcessRecord | null
  /** A live worker has registered the actor's type. */
  readonly isServed: boolean
  readonly now: number
}

const at = (time: number): string => new Date(time).toISOString()
const wait = (waitingOn: ActorWait["waitingOn"], explanation: string): ActorWait => ({ waitingOn, explanation })

export function explainWait({ row, head, process, isServed, now }: Facts): ActorWait {
  if (row.pausedAt !== null) {
    const why = row.interruptions > 0 ? ` after ${row.interruptions} interrupted attempts` : ""
    const waiting = `its mailbox of ${mailboxLength(row)} waits until you resume it`
    return wait("actorPaused", `It was paused at ${at(row.pausedAt)}${why}, and ${waiting}.`)
  }
  if (!head) return wait("nothing", "Its mailbox is empty, so it waits for nothing.")
  const next = `"${head.operation}"`
  const isHeld = row.heldBy !== null && isLeased(row, now)
  const owner = process ? `process ${process.hostProcessId} on ${process.hostname}` : "an unknown process"
  if (isHeld && (!process || process.stale || process.stoppedAt)) {
    const cure = `clean up stale processes, or wait for its lease to end at ${at(row.leaseExpiresAt!)}`
    return wait("staleOwner", `It is held by ${owner}, which is no longer heard from: ${cure}.`)
  }
  if (isHeld && row.claimed) return wait("messageClaimed", `Attempt ${row.attempts} of ${next} is running in ${owner}.`)
  if (!row.claimed && row.availableAt! > now) {
    const time = at(row.availableAt!)
    if (row.attempts === 0)
      return wait("notYetAvailable", `${next} is not available until ${time}, and later messages wait behind it.`)
    const ending = head.error ? `failed with ${head.error.name}` : "was interrupted"
    return wait(
      "retryDelay",
      `Attempt ${row.attempts} of ${next} ${ending}, and the mailbox waits for its retry at ${time}.`,
    )
  }
  if (isHeld) return wait("activationHeld", `${next} is ready, and waits for ${owner}, which has the actor activated.`)
  const standing = `${next} ${row.claimed ? "was interrupted" : "is ready"}`
  return isServed
    ? wait("readyUnclaimed", `${standing}, and waits for a worker to claim it.`)
    : wait(
        "noWorker",
        `${standing}, but no live process serves ${row.actorType}: start one that registers it and runs the roles.`,
      )
}
