import { RevisionFence } from "../protocol/fence.ts"
import {
  type ActorIdentity,
  fieldsOf,
  identityKey,
  type InvalidationEnvelope,
  parseRealtimeEnvelope,
  parseSubscriptionRequest,
  type PayloadEnvelope,
  REFUSED,
  type RefusalEnvelope,
  type SubscriptionRequest,
} from "../protocol/frames.ts"

/** Options of a client. */
export interface BrowserClientOptions {
  /** The endpoint. In a page it may be a path, such as `"/realtime"`. */
  readonly url: string | URL
  readonly createWebSocket?: ((url: string) => WebSocket) | undefined
  readonly onInvalidation: (envelope: InvalidationEnvelope) => void
  readonly onPayload?: ((envelope: PayloadEnvelope) => void) | undefined
  /** Hears refusals, frames that cannot be read, and what the other callbacks throw. Default `console.error`. */
  readonly onError?: ((error: Error) => void) | undefined
  /** Hears when the connection opens and when it is lost. */
  readonly onConnectionChange?: ((connected: boolean) => void) | undefined
}

/** An actor, and the payloads wanted of it. */
export interface ActorSubscription extends ActorIdentity {
  readonly payloads?: ReadonlyArray<string> | undefined
}

/** The server refused a connection, or the subscription to an actor. */
export class SubscriptionRefused extends Error {
  override readonly name = "SubscriptionRefused"
  readonly code: RefusalEnvelope["code"]
  readonly actorType: string | undefined
  readonly actorId: string | undefined

  constructor(refusal: RefusalEnvelope) {
    super(refusal.message)
    this.code = refusal.code
    this.actorType = refusal.actorType
    this.actorId = refusal.actorId
  }
}

type Timer = ReturnType<typeof setTimeout>

interface Subscribed {
  readonly holders: Set<SubscriptionRequest>
  readonly fence: RevisionFence
  request: SubscriptionRequest
  failures: number
  retry?: Timer
}

const OPEN = 1

/** Doubles from 250 ms to 15 s. Half of it is random, so that clients who lost one server do not return together. */
const backoff = (failures: number): number => Math.min(250 * 2 ** failures, 15_000) * (1 - Math.random() / 2)

function requestFor({ actorType, actorId }: ActorIdentity, holders: Iterable<ActorSubscription>): SubscriptionRequest {
  const names = [...new Set([...holders].flatMap((holder) => holder.payloads ?? []))]
  const payloads = names.length > 0 ? names : undefined
  return parseSubscriptionRequest({ version: 1, action: "subscribe", actorType, actorId, payloads })
}

/** Subscribes over one WebSocket. It reconnects, resubscribes, and passes on each revision once. */
export class SolidObjectsBrowserClient {
  readonly #options: BrowserClientOptions
  readonly #subscriptions = new Map<string, Subscribed>()
  #socket: WebSocket | undefined
  /** The next attempt to connect, or while connected the deadline for a heartbeat. */
  #timer: Timer | undefined
  #failures = 0
  #isConnected = false

  constructor(options: BrowserClientOptions) {
    this.#options = options
  }

  /** Opens the connection, and keeps it open until `close()` or until the server refuses it. */
  connect(): void {
    if (this.#socket) return
    clearTimeout(this.#timer)
    const { url, createWebSocket = (address) => new WebSocket(address) } = this.#options
    const socket = (this.#socket = createWebSocket(String(url)))
    const on = <Type extends keyof WebSocketEventMap>(type: Type, handle: (event: WebSocketEventMap[Type]) => void) =>
      socket.addEventListener(type, (event) => {
        try {
          if (this.#socket === socket) handle(event)
        } catch (error) {
          this.#report(error as Error)
        }
      })
    on("open", () => {
      for (const { request } of this.#subscriptions.values()) this.#send(request)
      this.#setConnected(true)
    })
    on("message", ({ data }) => this.receive(data))
    on("close", ({ code }) => this.#disconnect(code !== REFUSED))
  }

  /** Returns the function that unsubscribes. Subscriptions to one actor share a place on the connection. */
  subscribe(subscription: ActorSubscription): () => void {
    const holder = parseSubscriptionRequest({ ...subscription, version: 1, action: "subscribe" })
    const key = identityKey(holder)
    const known = this.#subscriptions.get(key)
    const entry = known ?? { holders: new Set(), fence: new RevisionFence(), request: holder, failures: 0 }
    const update = (request: SubscriptionRequest, always: boolean): void => {
      const before = entry.request.payloads ?? []
      for (const name of before) if (!request.payloads?.includes(name)) entry.fence.forget(name)
      entry.request = request
      if (always || before.length !== (request.payloads?.length ?? 0)) this.#send(request)
    }
    update(requestFor(holder, [...entry.holders, holder]), true)
    entry.holders.add(holder)
    this.#subscriptions.set(key, entry)
    return () => {
      if (this.#subscriptions.get(key) !== entry || !entry.holders.delete(holder)) return
      if (entry.holders.size > 0) return update(requestFor(holder, entry.holders), false)
      clearTimeout(entry.retry)
      this.#subscriptions.delete(key)
      this.#send({ ...requestFor(holder, []), action: "unsubscribe" })
    }
  }

  /** Takes one frame, or its JSON text, from any transport. Throws a `TypeError` for one that cannot be read. */
  receive(frame: unknown): void {
    const fields = fieldsOf(frame)
    if (fields.kind === "refusal") return this.#refused(fields as object as RefusalEnvelope)
    this.#failures = 0
    if (fields.kind === "heartbeat") return this.#expectHeartbeat(Number(fields.intervalMilliseconds))
    const envelope = parseRealtimeEnvelope(fields)
    const entry = this.#subscriptions.get(identityKey(envelope))
    if (!entry) return
    entry.failures = 0
    if (envelope.kind === "invalidation") {
      if (entry.fence.admit(envelope)) this.#options.onInvalidation(envelope)
    } else if (entry.request.payloads?.includes(envelope.name) && entry.fence.admit(envelope, envelope.name)) {
      this.#options.onPayload?.(envelope)
    }
  }

  /** Closes the connection, and ends every subscription. */
  close(): void {
    this.#disconnect(false)
    this.#subscriptions.clear()
  }

  #refused(refusal: RefusalEnvelope): void {
    const entry = this.#subscriptions.get(identityKey(refusal as ActorIdentity))
    if (entry && refusal.code === "unavailable") {
      clearTimeout(entry.retry)
      entry.retry = setTimeout(() => this.#send(entry.request), backoff(entry.failures++))
    }
    this.#report(new SubscriptionRefused(refusal))
  }

  // A connection that dies on the way raises no event.
  #expectHeartbeat(interval: number): void {
    if (!this.#socket || !(interval > 0)) return
    clearTimeout(this.#timer)
    this.#timer = setTimeout(() => this.#disconnect(true), Math.min(2 * interval + 5_000, 2 ** 31 - 1))
  }

  #disconnect(reconnects: boolean): void {
    const socket = this.#socket
    this.#socket = undefined
    clearTimeout(this.#timer)
    for (const { retry } of this.#subscriptions.values()) clearTimeout(retry)
    if (reconnects) this.#timer = setTimeout(() => this.#reconnect(), backoff(this.#failures++))
    socket?.close()
    if (this.#isConnected) this.#setConnected(false)
  }

  #reconnect(): void {
    try {
      this.connect()
    } catch (error) {
      this.#disconnect(true)
      this.#report(error as Error)
    }
  }

  #setConnected(connected: boolean): void {
    this.#isConnected = connected
    this.#options.onConnectionChange?.(connected)
  }

  #send(request: SubscriptionRequest): void {
    if (this.#socket?.readyState === OPEN) this.#socket.send(JSON.stringify(request))
  }

  #report(error: Error): void {
    const { onError = console.error } = this.#options
    onError(error)
  }
}
