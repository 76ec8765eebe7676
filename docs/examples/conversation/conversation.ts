// An agent's conversation. The model is called outside the turn, a tool waits for approval, and tokens have a budget.
import { Context, Effect, Layer, Schema } from "effect"
import { Actor } from "solid-objects/effect"

const BUDGET = 100

const Entry = Schema.Struct({ role: Schema.Literals(["user", "assistant", "system"]), text: Schema.String })
const History = Schema.Array(Entry)
const Answer = Schema.Struct({ text: Schema.String, tokens: Schema.Int, tool: Schema.NullOr(Schema.String) })

export class Model extends Context.Service<
  Model,
  { answer(history: typeof History.Type): Effect.Effect<typeof Answer.Type, Error> }
>()("Model") {}

export class OverBudget extends Schema.TaggedError<OverBudget>()("OverBudget", { spent: Schema.Int }) {}
export class NothingToApprove extends Schema.TaggedError<NothingToApprove>()("NothingToApprove", {}) {}

const AskModel = Actor.effect("askModel", { payload: { history: History }, success: Answer })

export const Conversation = Actor.make("Conversation", {
  state: { history: History, spent: Schema.Int, tool: Schema.NullOr(Schema.String) },
  initial: { history: [], spent: 0, tool: null },
  operations: {
    say: { payload: { text: Schema.String }, error: OverBudget },
    approve: { error: NothingToApprove },
    answered: { payload: AskModel.Success },
    unanswered: { payload: AskModel.Failure },
    expire: {},
  },
  observables: { history: { schema: History, of: (state) => state.history } },
})

type Self = Actor.SelfOf<typeof Conversation>

function append(self: Self, entry: typeof Entry.Type) {
  self.state = { ...self.state, history: [...self.state.history, entry] }
}

function decide(self: Self, verdict: string) {
  append(self, { role: "system", text: `${self.state.tool} ${verdict}` })
  self.state = { ...self.state, tool: null }
  self.unschedule("expire")
}

export const ConversationLive = Layer.merge(
  Conversation.toLayer({
    say({ text }, self) {
      if (self.state.spent >= BUDGET) return new OverBudget({ spent: self.state.spent })
      append(self, { role: "user", text })
      self.emit(AskModel, { history: self.state.history }, { onSuccess: "answered", onFailure: "unanswered" })
    },
    approve: (_, self) => (self.state.tool === null ? new NothingToApprove() : decide(self, "was approved")),
    answered({ result: { text, tokens, tool } }, self) {
      append(self, { role: "assistant", text })
      self.state = { ...self.state, spent: self.state.spent + tokens, tool: tool ?? self.state.tool }
      if (tool !== null) self.schedule({ after: "10 minutes" }).expire()
    },
    unanswered: (_, self) => append(self, { role: "system", text: "The model did not answer." }),
    // A reminder that is already in the mailbox cannot be cancelled, so this looks first.
    expire: (_, self) => (self.state.tool === null ? undefined : decide(self, "was not approved in time")),
  }),
  AskModel.toLayer(({ history }) => Model.use((model) => model.answer(history)), { timeout: "30 seconds" }),
)
