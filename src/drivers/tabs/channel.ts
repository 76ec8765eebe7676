import * as Effect from "effect/Effect"
import { parseTabFrame, tabFrameOf, type TabMessage } from "../../protocol/tabFrames.ts"

/** Hears every other channel of this name in the origin until the scope closes, and gives the function that posts. */
export const openChannel = Effect.fnUntraced(function* (name: string, hear: (data: unknown) => void) {
  let channel: BroadcastChannel | undefined
  yield* Effect.acquireRelease(
    Effect.sync(() => (channel = new BroadcastChannel(`solid-objects:${name}`))),
    (opened) => Effect.sync(() => ((channel = undefined), opened.close())),
  )
  channel!.onmessage = ({ data }) => hear(data)
  return (data: unknown): void => channel?.postMessage(data)
})

/** The same for tab frames. Anything else is ignored. */
export const openTabChannel = (name: string, hear: (message: TabMessage) => void) =>
  Effect.map(
    openChannel(name, (data) => {
      const message = parseTabFrame(data)
      if (message) hear(message)
    }),
    (post) => (message: TabMessage) => post(tabFrameOf(message)),
  )
