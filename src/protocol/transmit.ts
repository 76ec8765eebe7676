/** One message on its way from a local actor to the actor of the same type and id on a server. */
export interface TransmitEnvelope {
  /** The same on every attempt. The server deduplicates on it. */
  readonly effectId: string
  readonly actorType: string
  readonly actorId: string
  readonly operation: string
  /** Absent means `{}`. */
  readonly arguments?: Readonly<Record<string, unknown>> | undefined
}

/** The HTTP statuses that no later attempt can change: denied, too large and invalid. */
export const REFUSALS = { denied: 403, tooLarge: 413, invalid: 422 } as const
