import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { administer } from "../engine.ts"
import { config, switchFlag } from "../flags.ts"

export const prune = Command.make(
  "prune",
  {
    target: Argument.Literals("target", ["messages", "instances", "processes"]).pipe(
      Argument.withDescription("messages, instances or processes"),
    ),
    config,
    execute: switchFlag("execute", "Delete, instead of only counting"),
  },
  ({ target, config, execute }) =>
    administer(config, ({ retention }) =>
      Effect.map(execute ? retention.prune({ target }) : retention.preview({ target }), ({ count }) => ({
        target,
        mode: execute ? "execute" : "preview",
        count,
      })),
    ),
).pipe(Command.withDescription("Count what is past its retention, or with --execute delete it"))
