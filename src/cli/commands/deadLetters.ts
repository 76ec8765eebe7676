import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import type { Answer } from "../../admin/access.ts"
import { deadWorkOf } from "../../admin/deadLetters.ts"
import { DEFAULT_PAGE } from "../../admin/paging.ts"
import { asPage } from "../deadWork.ts"
import { administer } from "../engine.ts"
import { actorType, config, kind, page } from "../flags.ts"

export const deadLetters = Command.make(
  "dead-letters",
  { config, kind, actorType, ...page },
  ({ config, kind, limit = DEFAULT_PAGE, ...filters }) =>
    administer(config, ({ deadLetters }) => {
      const listed: Answer<ReadonlyArray<{ readonly id: string }>> = deadWorkOf(deadLetters, kind).all({
        ...filters,
        limit,
      })
      return Effect.map(listed, asPage(limit))
    }),
).pipe(Command.withDescription("List work that used up its attempts, newest first"))
