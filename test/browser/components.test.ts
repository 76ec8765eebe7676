import { setImmediate as tick } from "node:timers/promises"
import { SolidObjectsComponentRegistry } from "solid-objects/browser"
import { expect, it } from "vitest"

const room = { actorType: "Room", actorId: "a" }

function mounted() {
  const [requests, applied, errors]: Array<Array<any>> = [[], [], []]
  const registry = new SolidObjectsComponentRegistry({
    refresh: (request) =>
      new Promise((resolve, reject) => {
        const targets = request.components.map(({ target }) => target)
        const answer = () => (
          resolve(targets.map((target) => ({ target, rendered: target + request.revision }))),
          tick()
        )
        requests!.push({ ...request, targets, answer, reject })
      }),
    apply: ({ rendered }) => applied!.push(rendered),
    onError: (error) => errors!.push(error),
  })
  const add = (target: string, batch?: string) =>
    registry.register({ ...room, target, name: target, observes: [target], batch })
  const invalidate = (revision: number, invalidations: Array<string>, more = {}) => {
    registry.invalidate({
      version: 1,
      kind: "invalidation",
      ...room,
      instanceId: "i",
      revision: String(revision),
      observables: {},
      invalidations,
      ...more,
    })
    return tick()
  }
  return { registry, requests: requests!, applied, errors, add, invalidate }
}

it("refreshes every component of several invalidations at one revision, a request to a batch", async () => {
  const { requests, applied, add, invalidate } = mounted()
  for (const target of ["x", "y", "untouched"]) add(target, "main")
  add("alone")
  await Promise.all([
    invalidate(1, ["x"]),
    invalidate(1, ["alone"], { observables: { y: 1 } }),
    invalidate(1, ["untouched"], { actorId: "b" }),
  ])
  expect(requests.map(({ targets }) => targets)).toEqual([["x", "y"], ["alone"]])
  for (const { answer } of requests) await answer()
  await invalidate(1, ["x", "y", "alone"])
  expect([applied, requests.length]).toEqual([["x1", "y1", "alone1"], 2])
  await invalidate(0, ["x"], { instanceId: "recreated" })
  expect(requests).toHaveLength(3)
})

it("aborts an older request, and takes its components over", async () => {
  const { requests, applied, add, invalidate } = mounted()
  for (const target of ["x", "y"]) add(target, "main")
  await invalidate(1, ["x"])
  await invalidate(2, ["y"])
  expect(requests.map(({ signal }) => signal.aborted)).toEqual([true, false])
  for (const { answer } of requests.toReversed()) await answer()
  expect(applied).toEqual(["x2", "y2"])
})

it("tries a failed component again at the next frame, and applies nothing to one that is gone", async () => {
  const { registry, requests, applied, errors, add, invalidate } = mounted()
  const unregister = add("x")
  await invalidate(1, ["x"])
  requests[0].reject("down")
  await tick()
  await invalidate(2, [])
  unregister()
  await requests[1].answer()
  add("y")
  await invalidate(3, ["y"])
  registry.close()
  expect([errors, applied, requests[2].signal.aborted]).toEqual([["down"], [], true])
})
