import * as Effect from "effect/Effect"
import { parseTabFrame, type TabBody, tabFrameOf, type TabMessage } from "../../protocol/tabFrames.ts"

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

/**
 * The same for tab frames; anything else is ignored. A post costs as much as a turn, so the frames of one tick go as
 * one array, and the calls among them share a commit.
 */
export const openTabChannel = Effect.fnUntraced(function* (name: string, hear: (message: TabMessage) => void) {
  const post = yield* openChannel(name, (data) => {
    for (const frame of Array.isArray(data) ? data : [data]) {
      const message = parseTabFrame(frame)
      if (message) hear(message)
    }
  })
  const waiting: Array<TabBody> = []
  function flush(): void {
    const frames = waiting.splice(0)
    if (frames.length > 0) post(frames.length === 1 ? frames[0] : frames)
  }
  yield* Effect.addFinalizer(() => Effect.sync(flush))
  /** The message must survive structured cloning. */
  return (message: TabMessage): void => {
    if (waiting.push(tabFrameOf(message)) === 1) queueMicrotask(flush)
  }
})
