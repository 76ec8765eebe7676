// What was stored with a released version opens whole in every later one. fixtures/write.ts says what each file holds.
import { Effect } from "effect"
import { SqlClient } from "effect/sql/SqlClient"
import { readFileSync } from "node:fs"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { SCHEMA_VERSION } from "../../src/store/install.ts"
import { scratchFor } from "../drivers/support.ts"
import { families, query, sqlLayer } from "../support/databases.ts"
import {
  AWKWARD,
  effectRuntime,
  Journal,
  LEAP_DAY,
  Overdrawn,
  promiseRuntime,
  recordInstall,
  Wallet,
} from "./fixtures/application.ts"

const versions = Array.from({ length: SCHEMA_VERSION }, (_, index) => index + 1)

describe.each(families.flatMap((family) => versions.map((version) => ({ family, version }))))(
  "schema version $version on $family",
  ({ family, version }) => {
    const statements = readFileSync(new URL(`fixtures/version-${version}.${family}.sql`, import.meta.url), "utf8")
      .split("\n")
      .filter((line) => line.endsWith(";"))

    it("is still made by the same statements", async () => {
      const stored = statements.filter((statement) => !statement.startsWith("INSERT"))
      const today = await recordInstall(await scratchFor(family))
      expect(
        version === SCHEMA_VERSION ? today : today.slice(0, stored.length),
        'A released version never changes: add a step to src/store/install.ts. Then run "npm run fixtures"',
      ).toEqual(stored)
    })

    async function restore() {
      const scratch = await scratchFor(family)
      await SqlClient.use((sql) => Effect.forEach(statements, (text) => sql.unsafe(text).unprepared)).pipe(
        Effect.provide(sqlLayer(scratch)),
        Effect.runPromise,
      )
      return scratch
    }

    it("opens in the Promise API with its state and answers, and finishes its work once", async () => {
      const scratch = await restore()
      const runtime = promiseRuntime(scratch)
      onTestFinished(() => runtime.close())
      const charge = vi.fn(({ cents }) => `receipt for ${cents}`)
      runtime.registerEffect("charge", charge)
      await runtime.install()
      const journal = (id) => runtime.ref(Journal, id)
      const finished = {
        [AWKWARD]: [AWKWARD, "second\nline"],
        mailbox: ["pending", "delayed"],
        reminders: ["reminded", "yearly"],
        effect: ["receipt for 900"],
        dead: ["printed"],
      }
      const journals = async () =>
        Object.fromEntries(
          await Promise.all(Object.keys(finished).map(async (id) => [id, (await journal(id).snapshot()).lines])),
        )
      expect(Object.values(await journals()).flat()).toEqual(finished[AWKWARD])
      expect(await journal(AWKWARD).with({ idempotencyKey: "first" }).write({ line: AWKWARD })).toBe(1)

      const letters = await runtime.deadLetters.all()
      expect(letters).toMatchObject([
        { actorId: "dead", operation: "print", error: { name: "RangeError", message: "The printer is jammed" } },
      ])
      await runtime.deadLetters.retry(letters[0].id)

      const stop = new AbortController()
      const running = runtime.run(stop.signal)
      try {
        await vi.waitFor(async () => expect(await journals()).toEqual(finished), 20_000)
      } finally {
        stop.abort()
        await running
      }
      await runtime.testing.drain()
      expect(await journals()).toEqual(finished)
      expect(charge).toHaveBeenCalledOnce()
      expect(await (await journal("mailbox").findBy({ idempotencyKey: "far" })).status()).toBe("ready")
      expect(await query(scratch, "SELECT cron FROM solid_objects_reminders WHERE status = 'scheduled'")).toEqual([
        { cron: "0 9 1 6 *" },
      ])
    })

    it("opens in the Effect API with its encoded values, and delivers its sendTo once", async () => {
      const scratch = await restore()
      const deliveries = () => query(scratch, "SELECT actor_id FROM solid_objects_deliveries")
      expect(await deliveries()).toEqual([{ actor_id: "payee" }])
      await Effect.runPromise(
        Effect.gen(function* () {
          const [payer, payee] = yield* Effect.all([Wallet.ref("payer"), Wallet.ref("payee")])
          expect(yield* payer.snapshot()).toEqual({ balance: 2n ** 70n, changedAt: LEAP_DAY })
          expect(yield* payer.add({ amount: 10n, at: LEAP_DAY })).toBe(2n ** 70n + 10n)
          // The balance would cover it now, so this refusal is the stored one.
          const again = payer.add({ amount: -(2n ** 70n) - 5n, at: LEAP_DAY }, { idempotencyKey: "too-much" })
          expect(yield* Effect.flip(again)).toMatchObject({ constructor: Overdrawn, by: 5n })

          yield* Effect.promise(() => vi.waitFor(async () => expect(await deliveries()).toEqual([]), 20_000))
          expect(yield* payee.add({ amount: 1n, at: LEAP_DAY })).toBe(8n)
        }).pipe(Effect.provide(effectRuntime(scratch, { roles: true }))),
      )
    })
  },
)
