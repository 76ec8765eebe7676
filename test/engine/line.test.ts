import { expect, it } from "vitest"
import { Line } from "../../src/engine/Line.ts"

it("a line keeps its order, whichever places leave it", () => {
  for (let leaving = 0; leaving < 16; leaving++) {
    const line = new Line<number>()
    const places = [0, 1, 2, 3].map((value) => line.join(value))
    const leaves = (value) => (leaving >> value) % 2 === 1
    for (const place of places)
      if (leaves(place.value)) expect([line.leave(place), line.leave(place)]).toEqual([true, false])
    line.join(4)
    const staying = [0, 1, 2, 3, 4].filter((value) => !leaves(value))
    expect([line.size, line.head, line.peekWhile()]).toEqual([staying.length, staying[0], staying])
    expect(staying.map(() => line.take())).toEqual(staying)
    expect([line.size, line.take()]).toEqual([0, undefined])
  }
})

it("a line ignores a place in another", () => {
  const [one, other] = [new Line<string>(), new Line<string>()]
  one.join("a")
  expect(one.leave(other.join("b"))).toBe(false)
  expect([one.peekWhile(), other.peekWhile()]).toEqual([["a"], ["b"]])
})
