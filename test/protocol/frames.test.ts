import { describe, expect, it } from "vitest"
import { RevisionFence } from "../../src/protocol/fence.ts"
import { parseRealtimeEnvelope, parseSubscriptionRequest } from "../../src/protocol/frames.ts"
import { Dice } from "../proof/dice.ts"

/** A failure names the seed that repeats it. */
function seeded(seed: number) {
  const dice = new Dice(seed)
  const below = (limit: number) => dice.between(0, limit - 1)
  const pick = dice.pick.bind(dice)
  const list = <A>(most: number, make: () => A) => Array.from({ length: below(most + 1) }, make)
  const name = () => pick(["a", "__proto__", "é😀", '"\\\n', " ", "0"]) + pick(["", String(below(1_000))])
  const object = (depth = 0) => Object.fromEntries(list(3, () => [name(), json(depth + 1)]))
  const json = (depth = 0): unknown =>
    pick([
      () => null,
      () => true,
      () => below(9) - 4,
      name,
      ...(depth < 3 ? [() => object(depth), () => list(3, () => json(depth + 1))] : []),
    ])()
  const identity = () => ({ version: 1, actorType: name(), actorId: name() })
  const position = () => ({ instanceId: name(), revision: String(BigInt(below(1e9)) ** 2n) })
  const valid = {
    request: () => ({
      ...identity(),
      action: pick(["subscribe", "unsubscribe"]),
      payloads: [...new Set(list(50, name))],
    }),
    invalidation: () => ({
      ...identity(),
      ...position(),
      kind: "invalidation",
      observables: object(),
      invalidations: list(4, name),
    }),
    payload: () => ({
      ...identity(),
      ...position(),
      kind: "payload",
      name: name(),
      payload: pick([object(), list(3, json)]),
    }),
  }
  return { below, pick, json, valid }
}

const notNames = [undefined, null, "", 1, [], {}]
const wrong = {
  version: [undefined, 0, 2, "1"],
  actorType: notNames,
  actorId: notNames,
  instanceId: notNames,
  name: notNames,
  action: [undefined, "Subscribe", 1],
  kind: [null, "other"],
  revision: [undefined, 1, "", "-1", "1.5", "1e3", "1\n", "9".repeat(31)],
  payloads: [null, "a", [""], [1], Array(51).fill("a")],
  observables: [undefined, null, [], "a"],
  invalidations: [null, "a", [1], {}],
  payload: [undefined, null, 1, "a"],
}

const seeds = Array.from({ length: 300 }, (_, index) => index + 1)

describe.for(["request", "invalidation", "payload"])("the parser of a %s", (kind) => {
  const parse = kind === "request" ? parseSubscriptionRequest : parseRealtimeEnvelope

  it("keeps a valid frame as it is, from an object or from text, and drops what it does not know", () => {
    for (const seed of seeds) {
      const frame = seeded(seed).valid[kind]()
      const text = JSON.stringify({ ...frame, authorizationContext: "admin" })
      expect([parse(frame), parse(text)], `seed ${seed}`).toEqual([frame, frame])
    }
  })

  it("names the field that is wrong", () => {
    for (const seed of seeds) {
      const { valid, pick } = seeded(seed)
      const frame = valid[kind]()
      const field = pick(Object.keys(frame))
      expect(() => parse({ ...frame, [field]: pick(wrong[field]) }), `seed ${seed}`).toThrow(field)
    }
  })

  it("refuses cut text and arbitrary JSON with a TypeError", () => {
    for (const seed of seeds) {
      const { valid, below, json } = seeded(seed)
      const text = JSON.stringify(valid[kind]())
      for (const frame of [text.slice(0, below(text.length)), json()])
        expect(() => parse(frame), `seed ${seed}`).toThrow(TypeError)
    }
  })
})

it("a fence admits exactly the revisions that are a new highest, beyond 2^53 too", () => {
  for (const seed of seeds) {
    const { below } = seeded(seed)
    const fence = new RevisionFence()
    const steps = Array.from({ length: 20 }, () => below(30))
    const admitted = steps.filter((step) =>
      fence.admit({ instanceId: "i", revision: String(2n ** 60n + BigInt(step)) }),
    )
    expect(admitted, `seed ${seed}`).toEqual(
      steps.filter((step, index) => steps.slice(0, index).every((earlier) => earlier < step)),
    )
    expect([
      fence.admit({ instanceId: "i", revision: "0" }, "name"),
      fence.admit({ instanceId: "j", revision: "0" }),
    ]).toEqual([true, true])
  }
})
