// Compiled and never run. Each wrong line stands beside a right one, and must be an error.
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Actor } from "../../src/node/effect.ts"
import { Actor as ActorClass } from "../../src/promise/core.ts"

const Charge = Actor.effect("charge", { payload: { cents: Schema.Int }, success: Schema.String })
const Mail = Actor.effect("mail", { payload: { to: Schema.String }, success: Schema.Int })
const Save = Actor.commitAction("save", { payload: { note: Schema.String } })

const Ledger = Actor.make("Ledger", {
  state: {},
  initial: {},
  operations: { record: { payload: { cents: Schema.Int } } },
  queries: { total: { success: Schema.Int } },
})

const Order = Actor.make("Order", {
  state: {},
  initial: {},
  operations: {
    expire: { payload: { id: Schema.String } },
    paid: { payload: Charge.Success },
    declined: { payload: Charge.Failure },
    lost: { payload: Charge.Retired },
    checked: { payload: Charge.Status },
  },
})

export const OrderLive = Order.toLayer({
  paid: ({ result }) => Effect.succeed(result satisfies string),
  declined: (failure) => Effect.succeed(failure.arguments.cents satisfies number),
  lost() {},
  checked() {},
  expire(_, self) {
    self.emit(
      Charge,
      { cents: 1 },
      { onSuccess: "paid", onFailure: "declined", onRecovery: "lost", onStatus: "checked" },
    )
    // @ts-expect-error an effect is a definition, not a name
    self.emit("charge", { cents: 1 })
    // @ts-expect-error a commit action is no effect
    self.emit(Save, { note: "" })
    // @ts-expect-error wrong payload
    self.emit(Charge, { cents: "1" })
    // @ts-expect-error no such callback
    self.emit(Charge, { cents: 1 }, { onSuccess: "payed" })
    // @ts-expect-error it takes a failure
    self.emit(Charge, { cents: 1 }, { onSuccess: "declined" })
    // @ts-expect-error it takes a success
    self.emit(Charge, { cents: 1 }, { onFailure: "paid" })
    // @ts-expect-error it takes something else
    self.emit(Charge, { cents: 1 }, { onRecovery: "expire" })
    // @ts-expect-error it takes only a retirement
    self.emit(Charge, { cents: 1 }, { onStatus: "lost" })
    // @ts-expect-error it takes the success of another effect
    self.emit(Mail, { to: "" }, { onSuccess: "paid" })

    self.commit(Save, { note: "" })
    // @ts-expect-error wrong payload
    self.commit(Save, { note: 1 })
    // @ts-expect-error an effect is no commit action
    self.commit(Mail, { to: "" })

    self.unschedule(self.schedule({ after: "1 day" }).expire({ id: "" }))
    // @ts-expect-error no such operation
    self.schedule({ after: "1 day" }).expier({ id: "" })
    // @ts-expect-error wrong payload
    self.schedule({ after: "1 day" }).expire({ id: 1 })
    // @ts-expect-error no such operation
    self.unschedule("expier")
    // @ts-expect-error no such operation
    self.unscheduleAll("expier")
    // @ts-expect-error no such operation
    void self.reminder("expier")

    self.sendTo(Ledger, "main").record({ cents: 1 })
    // @ts-expect-error an operation of the sender
    self.sendTo(Ledger, "main").expire({ id: "" })
    // @ts-expect-error a query
    self.sendTo(Ledger, "main").total()
    // @ts-expect-error wrong payload
    self.sendTo(Ledger, "main").record({})
  },
})

Charge.toLayer(({ cents }) => Effect.succeed(cents.toFixed()))
// @ts-expect-error wrong result
Charge.toLayer(({ cents }) => Effect.succeed(cents))
// @ts-expect-error wrong payload
Save.toLayer(({ cents }) => Effect.succeed(cents))

export class Account extends ActorClass {
  static override actorType = "Account"

  credit({ cents }: { cents: number }): void {
    this.schedule({ afterMilliseconds: 1 }).credit({ cents })
    // @ts-expect-error no such operation
    this.schedule({ afterMilliseconds: 1 }).debit({ cents })

    this.sendTo(Account.ref("b")).credit({ cents })
    // @ts-expect-error no such operation
    this.sendTo(Account.ref("b")).debit({ cents })
    // @ts-expect-error wrong payload
    this.sendTo(Account.ref("b")).credit({ cents: "1" })
  }
}
