import { describe, expect, it } from "vitest"
import { keyOf, pageOf } from "../../src/admin/paging.ts"
import { addressKey, identifierProblem, MAX_ID_LENGTH } from "../../src/domain/address.ts"
import { idPrefix, isId, makeIdSource } from "../../src/domain/ids.ts"
import { encodeJson, exceeds, MAX_DEPTH, parseFrozen, sameJson } from "../../src/domain/json.ts"
import { textMessages } from "../../src/drivers/wakeUp/transport.ts"
import { InvalidPayload, PayloadTooLarge } from "../../src/node/effect.ts"
import { wakeUpRoles } from "../../src/services/WakeUp.ts"
import { Dice } from "./dice.ts"

const CASES = 500

function property(name: string, holds: (dice: Dice) => void) {
  it(name, () => {
    for (let seed = 1; seed <= CASES; seed++) {
      try {
        holds(new Dice(seed))
      } catch (cause) {
        throw new Error(`The property fails for seed ${seed}.`, { cause })
      }
    }
  })
}

const many = <A>(dice: Dice, most: number, make: () => A) => Array.from({ length: dice.between(0, most) }, make)

const LETTERS = ["a", "Z", "0", " ", "-", '"', "'", "\\", "\n", "é", "€", "😀", "\ufeff", "\u2028", "__proto__"]
const text = (dice: Dice, letters = [...LETTERS, "\0", "\ud83d", "\ude00"]) =>
  many(dice, 6, () => dice.pick(letters)).join("")
const identifier = (dice: Dice) => dice.pick(LETTERS) + text(dice, LETTERS)

function json(dice: Dice, depth = 4): unknown {
  const makers = {
    constant: () => dice.pick([null, true, false, 0, Number.MAX_VALUE, Number.MIN_VALUE, 2 ** 53]),
    number: () => (dice.next() - 0.5) * 10 ** dice.between(-30, 30),
    text: () => text(dice),
    array: () => many(dice, 4, () => json(dice, depth - 1)),
    object: () => Object.fromEntries(many(dice, 4, () => [text(dice), json(dice, depth - 1)])),
  }
  return makers[dice.weighted({ constant: 1, number: 1, text: 1, array: depth, object: depth })]()
}

/** `leaf` under `depth` containers, each with something valid beside it. */
const buried = (dice: Dice, leaf: unknown, depth: number): unknown =>
  depth === 0 ? leaf : buried(dice, dice.chance(0.5) ? [text(dice), leaf] : { a: text(dice), b: leaf }, depth - 1)

const limit = (bytes = 1e6) => ({ subject: "value", option: "limit", bytes })

describe("JSON", () => {
  property("comes back as it went in, and frozen", (dice) => {
    const value = json(dice)
    const copy = parseFrozen(encodeJson(value, limit()))
    expect(copy).toEqual(value)
    JSON.stringify(copy, (_, part) => (expect(Object.isFrozen(part)).toBe(true), part))
  })

  property("is refused wherever it holds something that JSON would change", (dice) => {
    const cycle: Array<unknown> = []
    cycle.push(cycle)
    const objects = [new Date(0), new Map(), new Uint8Array(1), /x/, new Error("x"), Array(1), cycle, { toJSON() {} }]
    const leaf = dice.pick([undefined, NaN, Infinity, -Infinity, 1n, Symbol("x"), () => 1, ...objects])
    expect(() => encodeJson(buried(dice, leaf, dice.between(0, 6)), limit())).toThrow(InvalidPayload)
  })

  property("is refused exactly past the limit on nesting", (dice) => {
    const depth = MAX_DEPTH + dice.between(-1, 2)
    const encode = expect(() => encodeJson(buried(dice, 0, depth), limit()))
    if (depth > MAX_DEPTH) encode.toThrow(/nested/)
    else encode.not.toThrow()
  })

  property("is refused exactly past the limit on bytes", (dice) => {
    const value = json(dice)
    const bytes = Buffer.byteLength(JSON.stringify(value))
    expect(encodeJson(value, limit(bytes))).toBe(JSON.stringify(value))
    expect(() => encodeJson(value, limit(bytes - 1))).toThrow(PayloadTooLarge)
    const [raw, most] = [text(dice), dice.between(0, 20)]
    expect(exceeds(raw, most)).toBe(Buffer.byteLength(raw) > most)
  })

  property("is the same in any order of keys, and only then", (dice) => {
    const value = json(dice)
    const shuffled = JSON.stringify(value, (_, part) =>
      part?.constructor === Object ? Object.fromEntries(Object.entries(part).toSorted(() => dice.next() - 0.5)) : part,
    )
    expect(sameJson(JSON.stringify(value), shuffled)).toBe(true)
    const key = text(dice)
    expect(sameJson(JSON.stringify({ [key]: [value, 1] }), JSON.stringify({ [key]: [value, 2] }))).toBe(false)
  })
})

describe("ids", () => {
  property("are distinct version 7 UUIDs that sort by their time", (dice) => {
    let now = dice.between(0, 2 ** dice.between(1, 47))
    const newId = makeIdSource(
      () => now,
      () => dice.uuid(),
    )
    const [first, second] = [newId(), newId()]
    expect([isId(first), first[14], first === second]).toEqual([true, "7", false])
    now += dice.between(1, 2 ** dice.between(1, 40))
    expect([first < idPrefix(now), idPrefix(now) < newId()]).toEqual([true, true])
  })

  property("are not recognised with anything added or missing", (dice) => {
    const id = dice.uuid()
    const at = dice.between(0, id.length - 1)
    const extra = identifier(dice)
    expect([id + extra, extra + id, id.slice(0, at) + id.slice(at + 1)].filter(isId)).toEqual([])
  })

  property("of actors are accepted exactly when UTF-8 and every database can hold them", (dice) => {
    const id = text(dice).padEnd(dice.pick([0, 0, MAX_ID_LENGTH, MAX_ID_LENGTH + 1]), "x")
    const survives = Buffer.from(id).toString() === id && !Buffer.from(id).includes(0)
    expect(identifierProblem(id, MAX_ID_LENGTH) === undefined).toBe(survives && id !== "" && id.length <= MAX_ID_LENGTH)
  })

  property("of different actors never share a key", (dice) => {
    const [a, b, c] = [identifier(dice), identifier(dice), identifier(dice)]
    expect(addressKey({ actorType: a + b, actorId: c })).not.toBe(addressKey({ actorType: a, actorId: b + c }))
  })
})

describe("cursors", () => {
  const cursorAfter = (key: readonly [string, string]) => pageOf([key, key], 1, (row) => row, String).nextCursor!

  property("give back the key of the last row", (dice) => {
    const key = [identifier(dice), identifier(dice)] as const
    expect(cursorAfter(key)).toMatch(/^[\w-]+$/)
    expect(keyOf(cursorAfter(key))).toEqual(key)
  })

  property("that are damaged give nothing, or a key that is safe to look for", (dice) => {
    const cursor = cursorAfter([identifier(dice), identifier(dice)])
    const at = dice.between(0, cursor.length)
    const key = keyOf(dice.pick([cursor.slice(0, at), cursor.slice(0, at) + text(dice) + cursor.slice(at), json(dice)]))
    expect(key?.map((part) => identifierProblem(part, MAX_ID_LENGTH)) ?? [undefined, undefined]).toEqual([
      undefined,
      undefined,
    ])
  })
})

describe("wake-up frames", () => {
  function peer(dice: Dice, scope: string) {
    const woken: Array<string> = []
    return {
      woken,
      ...textMessages({
        id: dice.uuid(),
        scope,
        pollingIntervalMilliseconds: 1,
        receive: (role) => void woken.push(role),
        report() {},
      }),
    }
  }

  property("wake the named roles of others with the same tables, and nobody else", (dice) => {
    const roles = wakeUpRoles.filter(() => dice.chance(0.5))
    const peers = [peer(dice, "one_"), peer(dice, "one_"), peer(dice, "one_two_")]
    for (const { deliver } of peers) deliver(peers[0]!.encode(roles))
    expect(peers.map(({ woken }) => woken)).toEqual([[], roles, []])
  })

  property("of any other text wake each role at most once", (dice) => {
    const { deliver, woken } = peer(dice, "one_")
    const words = many(dice, 12, () => dice.pick([text(dice), ...wakeUpRoles]))
    deliver([dice.pick(["one_", text(dice)]), ...words].join(" "))
    expect(woken).toEqual(wakeUpRoles.filter((role) => woken.includes(role) && words.join(" ").includes(role)))
  })
})
