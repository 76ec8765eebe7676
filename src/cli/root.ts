import * as Command from "effect/cli/Command"
import { cancelRedrive } from "./commands/cancelRedrive.ts"
import { cleanup } from "./commands/cleanup.ts"
import { dashboard } from "./commands/dashboard.ts"
import { deadLetters } from "./commands/deadLetters.ts"
import { doctor } from "./commands/doctor.ts"
import { inspect } from "./commands/inspect.ts"
import { install } from "./commands/install.ts"
import { pause } from "./commands/pause.ts"
import { prune } from "./commands/prune.ts"
import { quickstart } from "./commands/quickstart.ts"
import { redrive } from "./commands/redrive.ts"
import { redrives } from "./commands/redrives.ts"
import { reminders } from "./commands/reminders.ts"
import { resume } from "./commands/resume.ts"
import { resumeReminder } from "./commands/resumeReminder.ts"
import { retryDeadLetter } from "./commands/retryDeadLetter.ts"
import { start } from "./commands/start.ts"
import { stats } from "./commands/stats.ts"
import { status } from "./commands/status.ts"

export const root = Command.make("solid-objects").pipe(
  Command.withDescription("Run, inspect and repair durable actors. Results are JSON on stdout."),
  Command.withSubcommands([
    quickstart,
    install,
    start,
    doctor,
    dashboard,
    stats,
    status,
    inspect,
    pause,
    resume,
    deadLetters,
    retryDeadLetter,
    redrive,
    redrives,
    cancelRedrive,
    reminders,
    resumeReminder,
    cleanup,
    prune,
  ]),
)
