/** The seat that each buyer was told, or `null` for one who was turned away. */
export type Answers = ReadonlyArray<number | null>

/** What the buyers were told, held against what the database says. */
export interface Audit {
  readonly sold: number
  readonly turnedAway: number
  /** Tickets for a seat that someone else holds, or that does not exist. */
  readonly oversold: number
  /** Seats that nobody holds, though there were buyers enough. */
  readonly unsold: number
  /** How far the stored count of sales is from the tickets handed out. */
  readonly lost: number
  readonly passed: boolean
}

export function audit(seats: number, answers: Answers, storedSales: number): Audit {
  const tickets = answers.filter((seat) => seat !== null)
  const taken = new Set(tickets.filter((seat) => seat >= 1 && seat <= seats)).size
  const faults = {
    oversold: tickets.length - taken,
    unsold: seats - taken,
    lost: Math.abs(tickets.length - storedSales),
  }
  return {
    sold: tickets.length,
    turnedAway: answers.length - tickets.length,
    ...faults,
    passed: Object.values(faults).every((count) => count === 0),
  }
}
