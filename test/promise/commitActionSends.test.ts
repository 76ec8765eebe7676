import { expect, it, onTestFinished } from "@effect/vitest"
import { Actor, createRuntime } from "solid-objects"
import { mysql } from "solid-objects/database/mysql"
import { postgresql } from "solid-objects/database/postgresql"
import { sqlite } from "solid-objects/database/sqlite"
import { families, scratchDatabase } from "../support/databases.ts"

class Diary extends Actor {
  static override actorType = "Diary"
  entries: Array<string> = []

  write({ text }) {
    this.entries.push(text)
    if (text === "first") this.commitAction("followUp")
  }
}

it.each(families)("%s: a commit action can send to its own actor, and runs once", async (family) => {
  const { url, drop } = await scratchDatabase(family)
  const database =
    family === "sqlite" ? sqlite({ path: url }) : { postgresql, mysql }[family]({ connectionString: url })
  const runtime = createRuntime({ database, authorizeMessage: () => true, authorizeQuery: () => true })
  onTestFinished(() => runtime.close().then(drop))
  const diary = runtime.ref(Diary, "mine")
  let runs = 0
  runtime.registerCommitAction("followUp", () => (runs++, diary.send.write({ text: "second" })))
  await runtime.install()

  await diary.write({ text: "first" })
  expect([await diary.entries, runs]).toEqual([["first", "second"], 1])
})
