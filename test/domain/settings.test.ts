import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { createRuntime } from "solid-objects"
import { sqlite } from "solid-objects/database/sqlite"
import { SolidObjects } from "solid-objects/effect"
import { configurationOf as promiseConfiguration } from "../../src/promise/options.ts"
import { configurationOf as effectConfiguration } from "../../src/runtime/options.ts"
import { Counter, installed } from "../promise/runtimes.ts"

const DAY = 86_400_000

const positive = {
  pollingIntervalMilliseconds: 100,
  idlePollingIntervalMilliseconds: 1_000,
  syncPollingIntervalMilliseconds: 50,
  leaseDurationMilliseconds: 30_000,
  leaseRenewalIntervalMilliseconds: 10_000,
  maxMailboxLength: 10_000,
  maxPayloadBytes: 1_048_576,
  maxStateBytes: 5_242_880,
  warnStateBytes: 131_072,
  maxResultBytes: 1_048_576,
  maxAttempts: 5,
  maxMessagesPerActivationPass: 50,
  maxActivationDurationMilliseconds: 5_000,
  claimScanLimit: 100,
  processHeartbeatIntervalMilliseconds: 15_000,
  processAliveThresholdMilliseconds: 60_000,
  shutdownTimeoutMilliseconds: 15_000,
  supervisorRestartDelayMilliseconds: 100,
  supervisorMaximumRestartDelayMilliseconds: 10_000,
  messageRetentionMilliseconds: 30 * DAY,
  processRetentionMilliseconds: 7 * DAY,
  pruneBatchSize: 1_000,
  retainedIdempotencyKeys: 64,
  retainedIdempotencyKeysBytes: 16_384,
  redriveBatchSize: 100,
  maxCachedActivations: 10_000,
  maxConcurrentActors: 1_000,
  maxConcurrentEffects: 256,
}
const mayBeZero = {
  idleDeactivationTimeoutMilliseconds: 30_000,
  workerCount: 1,
  effectWorkerCount: 1,
  broadcastWorkerCount: 1,
  reminderSchedulerCount: 1,
  retentionIntervalMilliseconds: 3_600_000,
  deadProcessCleanupIntervalMilliseconds: 60_000,
  redriveBatchPauseMilliseconds: 50,
  maxInterruptedAttempts: 0,
}
const others = { tableNamePrefix: "solid_objects_", messageRetentionByActorType: {}, instanceRetentionByActorType: {} }
const defaults = { ...positive, ...mayBeZero, ...others }

// It opens on first use, and nothing here uses it.
const database = sqlite({ path: ":memory:" })

describe.each([
  {
    api: "Promise",
    spell: (name) => name,
    make: (options) => createRuntime({ database, ...options }),
    settingsOf: (options) => promiseConfiguration({ database, ...options }, {}).settings,
  },
  {
    api: "Effect",
    spell: (name) => name.replace(/Milliseconds$/, ""),
    make: (options) => SolidObjects.layer(options),
    settingsOf: (options) => Effect.runSync(effectConfiguration(options)).settings,
  },
])("options of the $api API", ({ spell, make, settingsOf }) => {
  function expectRefusal(options, ...words) {
    const spelt = Object.fromEntries(Object.entries(options).map(([name, value]) => [spell(name), value]))
    const attempt = () => expect(() => make(spelt), JSON.stringify(spelt))
    attempt().toThrow(TypeError)
    for (const word of words) attempt().toThrow(`"${spell(word)}"`)
  }

  it("have their documented defaults, also when undefined", () => {
    expect(settingsOf({})).toMatchObject(defaults)
    expect(settingsOf(Object.fromEntries(Object.keys(defaults).map((name) => [spell(name), undefined])))).toMatchObject(
      defaults,
    )
  })

  it("take effect one by one", () => {
    for (const [name, value] of Object.entries({ ...positive, ...mayBeZero }))
      expect(settingsOf({ [spell(name)]: value + 1 })).toMatchObject({ ...defaults, [name]: value + 1 })
    for (const name of Object.keys(mayBeZero)) expect(settingsOf({ [spell(name)]: 0 })[name]).toBe(0)
  })

  it("refuse a bad value at once, by name", () => {
    for (const name of Object.keys(defaults))
      for (const value of [-1, Number.NaN, Infinity, "5", null, true]) expectRefusal({ [name]: value }, name)
    for (const name of Object.keys(positive)) expectRefusal({ [name]: 0 }, name)
    for (const name of Object.keys(defaults).filter((each) => !each.endsWith("Milliseconds")))
      expectRefusal({ [name]: 1.5 }, name)
    for (const prefix of ["", "Upper", "1st", "a-b", "a; DROP TABLE b", "a\n", "a".repeat(64)])
      expectRefusal({ tableNamePrefix: prefix }, "tableNamePrefix")
    expectRefusal({ messageRetentionByActorType: { Cart: 0 } }, "messageRetentionByActorType")
    expectRefusal({ instrumentation: {} }, "instrumentation")
    expectRefusal({ wakeUp: "postgres" }, "wakeUp", "postgresql")
  })

  it("refuse a misspelt name, and offer the nearest", () => {
    for (const name of [...Object.keys(defaults), "wakeUp", "instrumentation"]) {
      const real = spell(name)
      for (const typo of [real.slice(0, 2) + real.slice(3), real.toLowerCase(), `${real}s`])
        if (typo !== real) expect(() => make({ [typo]: 1 })).toThrow(new RegExp(`"${typo}".*Did you mean "${real}"`))
    }
  })

  it("refuse values that contradict each other", () => {
    expectRefusal(
      { leaseDurationMilliseconds: 10_000 },
      "leaseDurationMilliseconds",
      "leaseRenewalIntervalMilliseconds",
    )
    expectRefusal({ supervisorRestartDelayMilliseconds: 10_001 }, "supervisorMaximumRestartDelayMilliseconds")
    expectRefusal(
      { workerCount: 0, effectWorkerCount: 0, reminderSchedulerCount: 0, broadcastWorkerCount: 0 },
      "workerCount",
    )
  })
})

it("an option in the other API's spelling points to this one's", () => {
  for (const name of Object.keys(defaults).filter((each) => each.endsWith("Milliseconds"))) {
    const short = name.replace("Milliseconds", "")
    expect(() => createRuntime({ database, [short]: 1 })).toThrow(`Did you mean "${name}"?`)
    expect(() => SolidObjects.layer({ [name]: 1 })).toThrow(`Did you mean "${short}"?`)
  }
})

it("a runtime needs a database, and policies and loggers are checked", () => {
  expect(() => createRuntime({} as any)).toThrow('"database"')
  expect(() => createRuntime({ database, authorizeMessage: true } as any)).toThrow('"authorizeMessage"')
  expect(() => createRuntime({ database, logger: {} } as any)).toThrow('"logger"')
  expect(() => SolidObjects.layer({ authorize: { mesage: () => true } } as any)).toThrow('Did you mean "message"?')
})

it("options of a call are checked too", async () => {
  const counter = (await installed()).ref(Counter, "a")
  expect(() => counter.with({ timeout: 1 } as any)).toThrow('Did you mean "timeoutMilliseconds"?')
  expect(() => counter.with({ timeoutMilliseconds: -1 })).toThrow(TypeError)
  expect(() => counter.send.with({ idempotencykey: "k" } as any)).toThrow('Did you mean "idempotencyKey"?')
})
