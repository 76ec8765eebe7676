export const TAB_PROTOCOL = "solid-objects-tab-host"
export const TAB_VERSION = 1

/** A request or a reply. What it holds is checked by whoever it is for. */
export type TabBody = Readonly<Record<string, unknown>>

/** What tabs say to each other. A request names its leader, so each leader hears it once. */
export type TabMessage =
  | { readonly kind: "leader-wanted" }
  | { readonly kind: "leader-online"; readonly leaderId: string }
  | { readonly kind: "leader-failed"; readonly name: string; readonly message: string }
  | { readonly kind: "invoke"; readonly leaderId: string; readonly requestId: string; readonly request: TabBody }
  | { readonly kind: "result"; readonly requestId: string; readonly reply: TabBody }

const MAX_ID_LENGTH = 64

export const isBody = (value: unknown): value is TabBody =>
  typeof value === "object" && value !== null && !Array.isArray(value)
export const isTabId = (value: unknown): value is string =>
  typeof value === "string" && value !== "" && value.length <= MAX_ID_LENGTH
const isText = (value: unknown): boolean => typeof value === "string"

const shapes = new Map<unknown, Readonly<Record<string, (value: unknown) => boolean>>>([
  ["leader-wanted", {}],
  ["leader-online", { leaderId: isTabId }],
  ["leader-failed", { name: isText, message: isText }],
  ["invoke", { leaderId: isTabId, requestId: isTabId, request: isBody }],
  ["result", { requestId: isTabId, reply: isBody }],
])

export const tabFrameOf = (message: TabMessage): TabBody => ({
  protocol: TAB_PROTOCOL,
  version: TAB_VERSION,
  ...message,
})

const OTHER_VERSION: TabMessage = {
  kind: "leader-failed",
  name: "UnsupportedCapability",
  message: "The leading tab runs another version of the tab protocol. Reload every tab.",
}

/** The message in a frame, or `undefined` for anything else that was posted on the channel. */
export function parseTabFrame(frame: unknown): TabMessage | undefined {
  if (!isBody(frame) || frame.protocol !== TAB_PROTOCOL) return undefined
  // Every version asks for the leader and answers in the same words, so that a mismatch can be named.
  if (frame.version !== TAB_VERSION && frame.kind !== "leader-wanted")
    return frame.kind === "leader-online" ? OTHER_VERSION : undefined
  const shape = shapes.get(frame.kind)
  if (!shape) return undefined
  for (const name in shape) if (!shape[name]!(frame[name])) return undefined
  return frame as TabMessage
}
