import * as Effect from "effect/Effect"
import * as Base64Url from "effect/encoding/Base64Url"
import * as Cookies from "effect/http/Cookies"
import * as Result from "effect/Result"
import type { DashboardSession } from "./options.ts"

const KEY = "solid_objects_dashboard_csrf"
const SIZE = 32

export const CSRF_FIELD = "authenticity_token"

const randomBytes = (): Uint8Array => crypto.getRandomValues(new Uint8Array(SIZE))
const xor = (a: Uint8Array, b: Uint8Array): Uint8Array => a.map((byte, index) => byte ^ b[index]!)

export const randomToken = (): string => Base64Url.encode(randomBytes())

function bytesOf(text: string | null | undefined, size: number): Uint8Array | undefined {
  const bytes = Result.getOrUndefined(Base64Url.decode(text ?? ""))
  return bytes?.length === size ? bytes : undefined
}

/** A session in a cookie, which a new secret is added to `headers` as. */
export function cookieSession(request: Request, mount: string, headers: Headers): DashboardSession {
  const secure = request.url.startsWith("https:") ? "; Secure" : ""
  return {
    read: (key) => Cookies.parseHeader(request.headers.get("cookie") ?? "")[key],
    write: (key, value) =>
      headers.append("set-cookie", `${key}=${value}; Path=${mount || "/"}; HttpOnly; SameSite=Lax${secure}`),
  }
}

const secretIn = (session: DashboardSession) => Effect.promise(async () => bytesOf(await session.read(KEY), SIZE))

/** Each token masks the secret afresh, so that compressing a page cannot reveal it. */
export const issueToken = Effect.fnUntraced(function* (session: DashboardSession) {
  const stored = yield* secretIn(session)
  const secret = stored ?? randomBytes()
  if (!stored) yield* Effect.promise(async () => session.write(KEY, Base64Url.encode(secret)))
  const mask = randomBytes()
  return Base64Url.encode(Uint8Array.of(...mask, ...xor(mask, secret)))
})

/** A sibling site or port can set our cookie, so the browser's own word on where a request began counts too. */
export const isGenuine = Effect.fnUntraced(function* (request: Request, body: Uint8Array, session: DashboardSession) {
  if ((request.headers.get("sec-fetch-site") ?? "same-origin") !== "same-origin") return false
  const sent =
    request.headers.get("x-csrf-token") ?? new URLSearchParams(new TextDecoder().decode(body)).get(CSRF_FIELD)
  const [token, secret] = [bytesOf(sent, 2 * SIZE), yield* secretIn(session)]
  if (!token || !secret) return false
  // Every byte is looked at, however early they differ.
  return xor(xor(token.slice(0, SIZE), token.slice(SIZE)), secret).reduce((any, byte) => any | byte) === 0
})
