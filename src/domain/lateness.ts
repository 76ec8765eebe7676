const REASONS = {
  actorPaused: "Its actor is paused; resume it.",
  activationHeld: "Another process holds its actor.",
  earlierMessage: "An earlier message of its actor has not finished.",
  messageClaimed: "Its turn is still running. Raise the call's timeout, or move slow work into an effect.",
  notYetAvailable: "It is delayed.",
  readyUnclaimed: "No process has taken it. Check that one has the actor's class or Layer, and is not overloaded.",
  databaseContention: "The database did not say why in time.",
  unknown: "The reason is not known.",
}

/** Why a stored message had no result when its caller stopped waiting. */
export type WaitingOn = keyof typeof REASONS

/** The latest failed attempt of the message that is first in a mailbox. */
export interface LastFailure {
  readonly attempts: number
  readonly name: string
  /** The error's text. A caller is not shown that of somebody else's message. */
  readonly message?: string
}

interface Lateness {
  readonly waitingOn: WaitingOn
  readonly blocker: { readonly operation: string } | null
  readonly lastFailure?: LastFailure
}

/** A sentence on why a message is late, for whoever waits for it. */
export function explainLateness({ waitingOn, blocker, lastFailure }: Lateness): string {
  if (!lastFailure || waitingOn === "actorPaused") return REASONS[waitingOn]
  const { name, message } = lastFailure
  const subject = blocker ? `It is behind a message for "${blocker.operation}", which` : "It"
  return `${subject} is being retried after failing with ${message ? `${name}: ${message.replace(/\.$/, "")}` : name}.`
}
