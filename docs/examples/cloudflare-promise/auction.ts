// Nothing here knows of Cloudflare: the same class runs on Node.
import { Actor, broadcastValue } from "solid-objects/core"

export class Auction extends Actor {
  static override actorType = "Auction"
  price = 0
  leader = ""
  open = true

  override observables() {
    return { price: broadcastValue(this.price), open: broadcastValue(this.open) }
  }

  bid({ price, by }: { price: number; by: string }): number {
    if (!this.open || !(price > this.price)) this.reject("too_low", { message: "That bid does not lead." })
    this.price = price
    this.leader = by
    // Each bid moves the one reminder, so the auction closes a minute after the last.
    this.schedule({ afterMilliseconds: 60_000 }).close()
    return price
  }

  close(): void {
    this.open = false
    this.emit("announce", { arguments: { winner: this.leader } })
  }
}
