import { expect, it } from "vitest"
import { apis, eventually, serveApplication } from "./support.ts"

const workerd = await serveApplication()

it("after workerd is killed, alarms alone finish a retry, a turn, effects and a reminder", async () => {
  const boot = await workerd.run("boot")
  for (const api of apis) {
    await workerd.run("call", api, `${api}-state`, "add")
    await workerd.run("call", api, `${api}-reminder`, "remind", { after: 1_000 })
    await workerd.run("call", api, `${api}-effect`, "order", { boot })
    await workerd.run("send", api, `${api}-retry`, "retry", { boot })
    await workerd.run("send", api, `${api}-retry`, "note", { what: "behind" })
    const { id } = await workerd.run("send", api, `${api}-turn`, "hang", { boot })
    await eventually(async () => expect(await workerd.run("status", api, `${api}-turn`, id)).toBe("claimed"))
  }
  expect((await workerd.run("seen")).heard.filter((each) => !each.endsWith("reminded"))).toEqual([])

  await workerd.kill()
  await workerd.start()

  // No request reaches an object until all of this has been heard.
  const heardBy = async (id) =>
    (await workerd.run("seen")).heard.flatMap((each) => (each.startsWith(`${id} `) ? each.slice(id.length + 1) : []))
  for (const api of apis) {
    await eventually(async () => {
      expect(await heardBy(`${api}-reminder`)).toContain("reminded")
      expect(await heardBy(`${api}-retry`)).toEqual(["retried", "behind"])
      expect(await heardBy(`${api}-turn`)).toEqual(["turn 2"])
      // The effect with onRecovery is retired, and not run again.
      expect(new Set(await heardBy(`${api}-effect`))).toEqual(new Set(["effect 2", "succeeded", "retired"]))
    })
    expect(await heardBy(`${api}-effect`)).toHaveLength(3)
  }
  for (const api of apis) expect(await workerd.run("call", api, `${api}-state`, "add")).toBe(2)
}, 60_000)
