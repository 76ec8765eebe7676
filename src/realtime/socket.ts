import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import * as Schedule from "effect/Schedule"
import * as Socket from "effect/socket/Socket"
import { exceeds } from "../domain/json.ts"
import { GOING_AWAY, REFUSED, type RefusalEnvelope } from "../protocol/frames.ts"
import { errorOf } from "../store/failures.ts"
import {
  type Admission,
  heartbeatOf,
  type Limits,
  readRequest,
  refusalFor,
  tooLarge,
  unavailable,
} from "./admission.ts"
import { Realtime } from "./Realtime.ts"

const TOO_LARGE = 1009
const TRY_AGAIN_LATER = 1013

/** Serves one WebSocket until either side is done with it. */
export const serveSocket = Effect.fnUntraced(
  function* (socket: Socket.Socket, admission: Admission, limits: Limits) {
    const realtime = yield* Realtime
    const pull = yield* Socket.readerString(socket)
    const { write } = yield* socket.writer
    const tell = (refusal: RefusalEnvelope) => write(JSON.stringify(refusal))
    const close = (code: number) => write(new Socket.CloseEvent(code))
    // A browser cannot read the status of a failed handshake, so the reason is a frame.
    if (Result.isFailure(admission)) {
      yield* tell(admission.failure)
      return yield* close(admission.failure.code === "unavailable" ? TRY_AGAIN_LATER : REFUSED)
    }

    const session = yield* realtime.connect({
      authorizationContext: admission.success,
      maxSubscriptions: limits.maxSubscriptions,
      send: ({ text }) => write(text),
      dropped: (actor) => Effect.ignore(tell(unavailable(actor))),
    })

    // The socket is not read while a request is handled, so a client cannot queue up work.
    const answer = Effect.gen(function* () {
      while (true) {
        for (const text of yield* pull) {
          if (exceeds(text, limits.maxFrameBytes))
            return yield* Effect.andThen(tell(tooLarge(limits)), close(TOO_LARGE))
          const request = readRequest(text)
          if ("code" in request) yield* tell(request)
          else yield* Effect.catchCause(session.receive(request), (cause) => tell(refusalFor(errorOf(cause), request)))
        }
      }
    })
    // A client that has stopped reading lets a heartbeat wait, and is then dropped.
    const beat = Effect.repeat(
      Effect.timeout(write(heartbeatOf(limits)), limits.heartbeat),
      Schedule.spaced(limits.heartbeat),
    )
    yield* Effect.raceAllFirst([beat, answer, Effect.andThen(realtime.closed, close(GOING_AWAY))])
  },
  Effect.scoped,
  (serve) => Effect.ignore(serve),
)
