import {
  Actor,
  broadcastValue,
  type EffectFailurePayload,
  type EffectSuccessPayload,
  type PayloadBroadcasts,
} from "solid-objects"

export const ROWS = "ABCDEFGH"
export const SEATS_IN_A_ROW = 16
const SEATS_FOR_A_BUYER = 6

export interface Order {
  readonly buyer: string
  readonly seats: ReadonlyArray<string>
}

interface Claim {
  buyer: string
  status: "held" | "paying" | "failed" | "sold"
  expiresAt: number
}

export const seatNames = ROWS.split("").flatMap((row) =>
  Array.from({ length: SEATS_IN_A_ROW }, (_, at) => `${row}${at + 1}`),
)

/** One performance. It takes one message at a time, so no seat is sold twice. */
export class Show extends Actor {
  static override actorType = "Show"

  /** Only a buyer learns which seats are theirs. */
  static override payloads: PayloadBroadcasts<Show, string> = {
    mine: (show, buyer) =>
      Object.entries(show.claims)
        .filter(([, claim]) => claim.buyer === buyer)
        .map(([seat, { status, expiresAt }]) => ({ seat, status, expiresAt })),
  }

  claims: Record<string, Claim> = {}

  /** Everyone sees which seats are taken, and nobody sees by whom. */
  override observables() {
    const seats = Object.entries(this.claims).map(([seat, { status }]) => [seat, status === "sold" ? "sold" : "held"])
    return { seats: broadcastValue(Object.fromEntries(seats)) }
  }

  hold({ buyer, seat, milliseconds }: { buyer: string; seat: string; milliseconds: number }) {
    if (!seatNames.includes(seat)) this.reject("no_such_seat", { message: "There is no such seat." })
    if (this.claims[seat]) this.reject("taken", { message: `Someone else was quicker to ${seat}.` })
    if (this.#heldBy(buyer).length === SEATS_FOR_A_BUYER)
      this.reject("too_many", { message: `You can hold ${SEATS_FOR_A_BUYER} seats at a time.` })
    this.claims[seat] = { buyer, status: "held", expiresAt: Date.now() + milliseconds }
    this.schedule({ afterMilliseconds: milliseconds, key: seat }).release({ buyer, seat })
  }

  /** The buyer calls it, or else the reminder does. */
  release({ buyer, seat }: { buyer: string; seat: string }) {
    if (!this.#heldBy(buyer).includes(seat)) return
    delete this.claims[seat]
    this.unschedule("release", { key: seat })
  }

  pay({ buyer }: { buyer: string }) {
    const seats = this.#heldBy(buyer)
    if (seats.length === 0) this.reject("nothing_held", { message: "Your holds have expired." })
    for (const seat of seats) this.unschedule("release", { key: seat })
    this.#mark(seats, "paying")
    this.emit("charge", { arguments: { buyer, seats }, onSuccess: "charged", onFailure: "chargeFailed" })
  }

  charged({ arguments: order }: EffectSuccessPayload<Order>) {
    this.#mark(order.seats, "sold")
  }

  /** The seats stay reserved. When an operator redrives the effect, `charged` follows. */
  chargeFailed({ arguments: order }: EffectFailurePayload<Order>) {
    this.#mark(order.seats, "failed")
  }

  #heldBy(buyer: string) {
    return Object.keys(this.claims).filter(
      (seat) => this.claims[seat]!.buyer === buyer && this.claims[seat]!.status === "held",
    )
  }

  #mark(seats: ReadonlyArray<string>, status: Claim["status"]) {
    for (const seat of seats) this.claims[seat]!.status = status
  }
}
