import { SolidObjectsComponentRegistry } from "solid-objects/browser"
import { expect, it, vi } from "vitest"

it("a component's strategy and key reach apply, and the strategy is replace unless it is morph", async () => {
  const apply = vi.fn()
  const registry = new SolidObjectsComponentRegistry({
    refresh: async ({ components }) => components.map(({ target }) => ({ target, rendered: target })),
    apply,
  })
  const room = { actorType: "Room", actorId: "a" }
  const part = { ...room, name: "seat", observes: ["count"], batch: "all" }
  registry.register({ ...part, target: "plain" })
  registry.register({ ...part, target: "smooth", key: 7, strategy: "morph" })
  expect(() => registry.register({ ...part, target: "odd", strategy: "swap" as never })).toThrow(TypeError)
  const position = { instanceId: "i", revision: "1" }
  registry.invalidate({ version: 1, kind: "invalidation", ...room, ...position, observables: { count: 1 } })
  await vi.waitUntil(() => apply.mock.calls.length === 2)
  expect(apply.mock.calls.flat()).toMatchObject([
    { ...position, rendered: "plain", component: { strategy: "replace" } },
    { ...position, rendered: "smooth", component: { strategy: "morph", key: 7 } },
  ])
})
