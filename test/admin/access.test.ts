import { expect } from "vitest"
import { behaviour, failureOf } from "../behaviour/harness.ts"
import { startOperator } from "./support.ts"

const actor = { actorType: "Counter", actorId: "a" }
const named = '["Counter","a"]'

/** Each call with its arguments and options, and the action, resource and id that the policy must be asked about. */
const calls: Array<[path: string, args: Array<unknown>, options: object, ...asked: Array<string>]> = [
  ...Object.entries({ "": "", "effects.": "effect_", "broadcasts.": "broadcast_" }).flatMap(([scope, prefix]): any => [
    [`deadLetters.${scope}all`, [], {}, "inspect", `${prefix}dead_letters`],
    [`deadLetters.${scope}retry`, ["id"], {}, "retry", `${prefix}dead_letters`, "id"],
    [`deadLetters.${scope}redrive`, [], {}, "redrive", `${prefix}dead_letters`],
  ]),
  ["redrives.all", [], {}, "inspect", "redrives"],
  ["redrives.find", ["id"], {}, "inspect", "redrives", "id"],
  ["redrives.cancel", ["id"], {}, "cancel", "redrives", "id"],
  ["reminders.all", [], {}, "inspect", "reminders"],
  ["reminders.resume", ["id"], {}, "resume", "reminders", "id"],
  ["processes.all", [], {}, "inspect", "processes"],
  ["processes.cleanup", [], {}, "cleanup", "processes"],
  ["reconciliation.active", [], {}, "active", "instances"],
  ["reconciliation.paused", [], {}, "paused", "instances"],
  ["reconciliation.withoutPendingWork", [], { quietForMilliseconds: 1 }, "withoutPendingWork", "instances"],
  ["reconciliation.orphaned", [], { actorType: "Counter", ownerIds: [] }, "orphaned", "instances"],
  ["reconciliation.statesFor", [], { actorType: "Unknown", actorIds: [] }, "statesFor", "instances"],
  ["retention.preview", [], { target: "messages" }, "inspect", "messages"],
  ["retention.prune", [], { target: "instances" }, "prune", "instances"],
  ["administration.processes", [], {}, "inspect", "processes"],
  ["administration.stats", [], {}, "inspect", "stats"],
  ["administration.events", [], {}, "inspect", "administration_events"],
  ["administration.inspect", [actor], {}, "inspect", "instances", named],
  ["administration.pause", [actor], {}, "pause", "instances", named],
  ["administration.resume", [actor], {}, "resume", "instances", named],
  ["diagnostics", ["a"], {}, "inspect", "actor_diagnostics", named],
  ["observe", ["a"], { onEvent() {} }, "observe", "actor_diagnostics", named],
]

const invoke = async (operator, path, ...args) =>
  path.split(".").reduce((owner, name) => owner[name], operator)(...args)

behaviour("access to administration", (it) => {
  it("every call asks the policy before it touches a table", async (world) => {
    const asked: Array<unknown> = []
    const policies = { administration: (request) => (asked.push(request), false) }
    // These tables do not exist, so a lookup would fail with another error.
    const operator = await startOperator(world, { policies, tableNamePrefix: "absent_" })
    for (const [path, args, options, action, resource, resourceId] of calls) {
      const error = await failureOf(invoke(operator, path, ...args, { ...options, authorizationContext: "ann" }))
      expect([path, error.name]).toEqual([path, "Unauthorized"])
      expect(asked.splice(0)).toEqual([{ action, resource, resourceId, authorizationContext: "ann" }])
    }
  })

  it(
    "bad options are refused by name",
    async (world) => {
      const operator = await startOperator(world)
      const bad: Array<[string, unknown, RegExp]> = [
        ["reconciliation.active", { limit: 1_001 }, /"limit" must be an integer from 1 to 1000/],
        ["reconciliation.active", { cursor: "nonsense" }, /"cursor" must be the nextCursor/],
        ["reconciliation.active", { actortype: "A" }, /Did you mean "actorType"/],
        ["reconciliation.active", { actorType: "a\0" }, /"actorType"/],
        ["reconciliation.withoutPendingWork", {}, /needs the option "quietFor/],
        ["reconciliation.orphaned", { actorType: "A", ownerIds: [null] }, /"ownerIds"/],
        ["reconciliation.statesFor", { actorType: "A", actorIds: Array(1_001).fill("a") }, /at most 1000/],
        ["reminders.all", { status: "late" }, /"status"/],
        ["deadLetters.effects.redrive", { failedAfter: new Date(Number.NaN) }, /a valid Date/],
        ["deadLetters.redrive", { limit: 0 }, /"limit"/],
        ["retention.prune", { target: "everything" }, /"messages" or "instances" or "processes"/],
        ["retention.prune", undefined, /an object of options/],
        ["administration.pause", "Counter", /needs the option "actorType"/],
        ["doctor.run", { roundTrip: false }, /"roundTrip"/],
        ["testing.drain", { roles: ["actor"] }, /"roles"/],
      ]
      for (const [path, options, message] of bad) {
        const error = await failureOf(invoke(operator, path, options))
        expect([path, error]).toEqual([path, expect.any(TypeError)])
        expect(error.message).toMatch(message)
      }
    },
    { families: ["sqlite"] },
  )
})
