import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import type { Answer } from "../../admin/access.ts"
import { DEFAULT_PAGE } from "../../admin/paging.ts"
import { asPage, deadWork } from "../deadWork.ts"
import { administer } from "../engine.ts"
import { actorType, config, kind, page } from "../flags.ts"

export const deadLetters = Command.make(
  "dead-letters",
  { config, kind, actorType, ...page },
  ({ config, kind, limit = DEFAULT_PAGE, ...filters }) =>
    administer(config, ({ deadLetters }) => {
      const listed: Answer<ReadonlyArray<{ readonly id: string }>> = deadWork(deadLetters, kind).all({
        ...filters,
        limit,
      })
      return Effect.map(listed, asPage(limit))
    }),
).pipe(Command.withDescription("List work that used up its attempts, newest first"))
