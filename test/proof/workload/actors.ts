// The actors under test. Every turn folds its message's id into a hash chain, so a state names the exact sequence of
// turns that made it, and a message's arguments say everything else that its turn must have done.
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Random from "effect/Random"
import * as Schema from "effect/Schema"
import { SqlClient } from "effect/sql/SqlClient"
import { Actor, NonRetryableError } from "../../../src/node/effect.ts"
import { hash } from "../dice.ts"
import { Journal } from "./journal.ts"

const Chain = Schema.Struct({ turns: Schema.Int, digest: Schema.Int })
export type Chain = typeof Chain.Type
export const EMPTY: Chain = { turns: 0, digest: 0 }

export const extend = ({ turns, digest }: Chain, messageId: string): Chain => ({
  turns: turns + 1,
  digest: hash(`${digest} ${messageId}`),
})

const Target = Schema.Struct({ actorType: Schema.Literals(["Plain", "Hooked"]), actorId: Schema.String })
export type Target = typeof Target.Type

const Step = Schema.Struct({
  token: Schema.String,
  /** Milliseconds for which the handler suspends. */
  suspend: Schema.optional(Schema.Int),
  /** How the turn ends, after it has changed its state and staged its work. */
  ending: Schema.optional(Schema.Literals(["reject", "throwOnce", "mayDie", "die"])),
  effect: Schema.optional(Schema.Literals(["succeed", "failOnce", "mayDie", "retirable"])),
  action: Schema.optional(Schema.Literals(["succeed", "failOnce"])),
  sendTo: Schema.optional(Target),
  /** Milliseconds until a reminder. */
  remind: Schema.optional(Schema.Int),
})
export type Step = typeof Step.Type

const Reply = Schema.Struct({ messageId: Schema.String, chain: Chain })
export class Refused extends Schema.TaggedError<Refused>()("Refused", Reply.fields) {}

/** `cause` is the id of the message whose turn staged it. */
const staged = { payload: { cause: Schema.String }, success: Reply }
const spec = {
  state: Chain,
  initial: EMPTY,
  operations: {
    step: { payload: Step, success: Reply, error: Refused },
    delivered: staged,
    reminded: staged,
    effectEnded: { payload: { effectId: Schema.String }, success: Reply },
  },
  queries: { read: { payload: { token: Schema.String }, success: Reply } },
}

export const actorTypes = { Plain: Actor.make("Plain", spec), Hooked: Actor.make("Hooked", spec) }

const Outside = Actor.effect("outside", { payload: { cause: Schema.String, plan: Schema.String } })
const Record = Actor.commitAction("record", { payload: { fails: Schema.Boolean } })

type Self = Actor.Self<Chain, typeof spec.operations>

function advance(_: unknown, self: Self) {
  self.state = extend(self.state, self.message.id)
  return { messageId: self.message.id, chain: self.state }
}

function perform(step: Step, self: Self) {
  const { id: cause, attempt } = self.message
  const before = self.state
  const reply = advance(step, self)
  if (step.effect) {
    const callbacks = { onSuccess: "effectEnded", onFailure: "effectEnded" } as const
    const recovery = step.effect === "retirable" ? ({ onRecovery: "effectEnded" } as const) : {}
    self.emit(Outside, { cause, plan: step.effect }, { ...callbacks, ...recovery })
  }
  if (step.action) self.commit(Record, { fails: step.action === "failOnce" && attempt === 1 })
  if (step.sendTo) self.sendTo(actorTypes[step.sendTo.actorType], step.sendTo.actorId).delivered({ cause })
  if (step.remind !== undefined) self.schedule({ after: step.remind, key: cause }).reminded({ cause })
  if (step.ending === "throwOnce" && attempt === 1) throw new Error("The first attempt fails.")
  // A retried dead letter has a new id, and so a new chance.
  if (step.ending === "die" || (step.ending === "mayDie" && hash(cause) % 3 > 0))
    throw new NonRetryableError("This message dies.")
  return step.ending === "reject" ? new Refused({ messageId: cause, chain: before }) : reply
}

const handlers = actorTypes.Plain.of({
  step: (step, self) =>
    step.suspend === undefined
      ? perform(step, self)
      : Effect.gen(function* () {
          ;(yield* Journal)({ kind: "suspended", messageId: self.message.id, chain: self.state })
          yield* Effect.sleep(step.suspend!)
          const answer = perform(step, self)
          return answer instanceof Refused ? yield* answer : answer
        }),
  delivered: advance,
  reminded: advance,
  effectEnded: advance,
  read: (_, self) => ({ messageId: self.message.id, chain: self.state }),
})

const briefly = Effect.flatMap(Random.nextIntBetween(0, 8), Effect.sleep)

/** The code of every actor, effect and commit action. */
export const Application = Layer.mergeAll(
  actorTypes.Plain.toLayer(handlers),
  actorTypes.Hooked.toLayerScoped(() =>
    Effect.as(
      Effect.acquireRelease(briefly, () => briefly),
      handlers,
    ),
  ),
  Outside.toLayer(
    Effect.fnUntraced(function* ({ cause, plan }, { id, attempt }) {
      ;(yield* Journal)({ kind: "effect", effectId: id, cause })
      yield* briefly
      if (plan === "failOnce" && attempt === 1) return yield* Effect.fail("The first attempt fails.")
      if (plan === "mayDie" && (yield* Random.nextBoolean)) return yield* new NonRetryableError("This effect dies.")
    }),
  ),
  Record.toLayer(
    Effect.fnUntraced(function* ({ fails }, { messageId }) {
      const sql = yield* SqlClient
      yield* sql`INSERT INTO proof_writes (token) VALUES (${messageId})`
      if (fails) return yield* Effect.fail("The action fails after its write.")
    }),
  ),
)
