import * as Effect from "effect/Effect"
import type { EffectContext } from "../actor/Registry.ts"
import { NonRetryableError } from "../domain/errors.ts"
import type { JsonObject } from "../domain/json.ts"
import { aFunction, checkOptions, oneOf, rule } from "../domain/options.ts"
import { REFUSALS, type TransmitEnvelope } from "../protocol/transmit.ts"
import { checkEnvelope } from "./envelope.ts"

/** Being offline is not a failure, so attempts never run out, and the wait between them stays short. */
export const transmitAttempts = {
  maxAttempts: Number.MAX_SAFE_INTEGER,
  retryDelayMilliseconds: (attempts: number): number => Math.min(125 * 2 ** attempts, 5_000),
  timeoutMilliseconds: 30_000,
}

/** The envelope of a staged transmit. One that was emitted by hand in the wrong shape is dead at once. */
export function envelopeOf(staged: JsonObject, { id, actorType, actorId }: EffectContext): TransmitEnvelope {
  try {
    return checkEnvelope({ ...staged, effectId: id, actorType, actorId })
  } catch (cause) {
    throw new NonRetryableError((cause as Error).message, { cause })
  }
}

/** The server refused an envelope for good, so the transmit is dead. */
export class TransmitRefused extends NonRetryableError {
  readonly _tag = "TransmitRefused"
}

type HeaderValues = Readonly<Record<string, string>>

/** Where and how envelopes are posted. */
export interface FetchDeliveryOptions {
  readonly url: string | URL
  /** Extra headers, or a function that gives them for each attempt, so that a token can be renewed. */
  readonly headers?: HeaderValues | (() => HeaderValues | PromiseLike<HeaderValues>) | undefined
  /** As in `fetch`. Default `"same-origin"`. */
  readonly credentials?: "omit" | "same-origin" | "include" | undefined
  /** Default: the global `fetch`. */
  readonly fetch?: ((url: string | URL, init: RequestInit) => Promise<Response>) | undefined
}

const fetchRules = {
  // A bad URL would otherwise be retried for ever, as if the network were down.
  url: rule(
    'an http or https URL without a user or password; a path such as "/transmit" works only in a browser',
    (url) => {
      const parsed = (typeof url === "string" || url instanceof URL) && URL.parse(url, globalThis.location?.href)
      return !!parsed && /^https?:/.test(parsed.protocol) && parsed.username + parsed.password === ""
    },
  ),
  headers: rule(
    "an object or a function",
    (headers) => headers !== null && ["object", "function"].includes(typeof headers),
  ),
  credentials: oneOf("omit", "same-origin", "include"),
  fetch: aFunction,
}

const MAX_REASON_LENGTH = 300

/** Posts one envelope, and resolves only once the server has stored it. */
export function postEnvelopes(
  options: FetchDeliveryOptions,
): (envelope: TransmitEnvelope, signal?: AbortSignal) => Promise<void> {
  checkOptions("The transmit delivery", options, fetchRules, ["url"])
  const { url, credentials } = options
  // Fixed headers that no request could carry throw here, and not in every attempt.
  const headers = typeof options.headers === "function" ? options.headers : new Headers(options.headers)
  return async (envelope, signal) => {
    const sent = new Headers(typeof headers === "function" ? await headers() : headers)
    sent.set("content-type", "application/json")
    // A redirect would turn the POST into a GET of some login page, whose 200 would pass for a receipt.
    const request = { method: "POST", headers: sent, body: JSON.stringify(envelope), redirect: "manual" as const }
    const response = await (options.fetch ?? fetch)(url, { ...request, credentials, signal })
    const text = await response.text()
    const isPage = text.trim() !== "" && response.headers.get("content-type")?.startsWith("text/html")
    if (response.ok && !isPage) return
    const reason = `The server answered ${response.status}${isPage ? " with a web page. Check the transmit URL." : `. ${text.slice(0, MAX_REASON_LENGTH)}`}`
    // A captive portal or a firewall denies with a page, which is no verdict on the envelope.
    const isRefusal =
      Object.values<number>(REFUSALS).includes(response.status) && !(isPage && response.status === REFUSALS.denied)
    throw isRefusal ? new TransmitRefused(reason) : new Error(reason)
  }
}

/** The same as an Effect, which aborts the request when it is interrupted. */
export function fetchDelivery(
  options: FetchDeliveryOptions,
): (envelope: TransmitEnvelope) => Effect.Effect<void, Error> {
  const post = postEnvelopes(options)
  return (envelope) => Effect.tryPromise({ try: (signal) => post(envelope, signal), catch: (error) => error as Error })
}
