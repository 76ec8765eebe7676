import { expect } from "@effect/vitest"
import { behaviour } from "./harness.ts"
import { stage } from "./stage.ts"

behaviour("large text", (it) => {
  it("of any kind is stored as it is", async (world) => {
    const text = "a'b\\c\"d?{messages}é\u{1F3AD}\u0001\0\n".repeat(5_000)
    const { act, log } = await stage(world)
    await act((self) => void self.state.heard.push(text))
    expect(await log()).toEqual([text])
  })
})
