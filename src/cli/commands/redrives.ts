import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import { DEFAULT_PAGE } from "../../admin/paging.ts"
import { asPage } from "../deadWork.ts"
import { administer } from "../engine.ts"
import { config, optional, page } from "../flags.ts"

export const redrives = Command.make(
  "redrives",
  {
    config,
    status: optional(Flag.Literals("status", ["running", "completed", "cancelled"]), "Only this status"),
    ...page,
  },
  ({ config, limit = DEFAULT_PAGE, ...filters }) =>
    administer(config, (admin) => Effect.map(admin.redrives.all({ ...filters, limit }), asPage(limit))),
).pipe(Command.withDescription("List redrives and their progress, newest first"))
