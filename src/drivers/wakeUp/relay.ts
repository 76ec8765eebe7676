import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import { abandonAfter } from "../../services/waiting.ts"
import { errorName } from "../../domain/failure.ts"
import type { InstrumentationService } from "../../services/Instrumentation.ts"
import { type WakeUp, type WakeUpCapability, type WakeUpRole, wakeUpRoles } from "../../services/WakeUp.ts"
import {
  type InBackground,
  inRealTime,
  keepConnected,
  keepPinging,
  PING_INTERVAL,
  REPLY_TIMEOUT,
} from "../keepConnected.ts"
import { makeSignals } from "./inProcess.ts"
import { type WakeUpLink, type WakeUpPeer, type WakeUpTransport, WakeUpUnavailable } from "./transport.ts"

const SEND_INTERVAL = 3
const LONGEST_PAUSE = 5_000
const FLUSH_TIMEOUT = 500

export interface RelayOptions extends Pick<WakeUpPeer, "id" | "scope" | "pollingIntervalMilliseconds"> {
  /** Runs once, on first use. */
  readonly select: Effect.Effect<WakeUpTransport | WakeUpCapability, WakeUpUnavailable>
  readonly log: InstrumentationService["log"]
  readonly inBackground: InBackground
}

/** The capability of a runtime whose other processes find its work only by polling. */
export const polling = (reason: string): WakeUpCapability => ({
  adapter: "polling",
  crossesProcesses: false,
  measuredFloorMilliseconds: null,
  reason,
})

/** Roles that wait to be sent. The first goes at once, and the rest together after a pause. */
function makeOutbox() {
  const pending = new Set<WakeUpRole>()
  const filled = Latch.makeUnsafe(false)
  const flushed = Latch.makeUnsafe(true)
  const sendPending = Effect.fnUntraced(function* (link: WakeUpLink) {
    yield* filled.await
    // Leaves the notifier's stack, and collects the other roles of the same commit.
    yield* Effect.yieldNow
    const roles = [...pending]
    pending.clear()
    filled.closeUnsafe()
    yield* Effect.onError(abandonAfter(link.send(roles), REPLY_TIMEOUT), () => Effect.sync(() => roles.forEach(add)))
    if (pending.size === 0) flushed.openUnsafe()
    yield* Effect.sleep(SEND_INTERVAL)
  })
  function add(role: WakeUpRole): void {
    if (pending.has(role)) return
    pending.add(role)
    flushed.closeUnsafe()
    filled.openUnsafe()
  }
  return { add, flushed: flushed.await, drainTo: (link: WakeUpLink) => Effect.forever(sendPending(link)) }
}

/** In-process wake-ups, relayed to and from other processes by a fiber that does nothing until the first use. */
export const makeRelay = Effect.fnUntraced(function* ({ select, log, inBackground, ...identity }: RelayOptions) {
  const signals = makeSignals()
  const outbox = makeOutbox()
  const used = Latch.makeUnsafe(false)
  const selected = Deferred.makeUnsafe<void>()
  const down = Latch.makeUnsafe(false)
  let capability = polling("The runtime closed before it selected a wake-up adapter.")

  const settle = (outcome: WakeUpCapability, listening: boolean): void => {
    capability = outcome
    if (listening) down.closeUnsafe()
    else down.openUnsafe()
    Deferred.doneUnsafe(selected, Effect.void)
  }
  const giveUp = ({ warning, message }: WakeUpUnavailable): void => {
    log("Warn", `wake_up.${warning}`, { reason: message })
    settle(polling(message), false)
  }

  const relay = (transport: WakeUpTransport) => {
    const { adapter } = transport.capability
    const report = (error: unknown, failures: number, role: WakeUpRole | null): void => {
      // The first, second, fourth, eighth... so that a long outage takes few lines.
      const worthALine = Number.isInteger(Math.log2(failures))
      if (transport.onError) Effect.runFork(Effect.tryPromise(async () => transport.onError?.(error)))
      else if (worthALine) log("Warn", "wake_up.failed", { adapter, role, errorName: errorName(error), failures })
    }
    let reported = 0
    const peer: WakeUpPeer = {
      ...identity,
      receive: signals.notifyHere,
      report: (error, role) => report(error, ++reported, role),
    }
    return keepConnected({
      connect: Effect.suspend(() => transport.connect(peer)),
      use: (link) => {
        // Whatever was sent while nobody listened is lost.
        wakeUpRoles.forEach(signals.notifyHere)
        const floor = link.measuredFloorMilliseconds ?? transport.capability.measuredFloorMilliseconds
        settle({ ...transport.capability, measuredFloorMilliseconds: floor }, true)
        return Effect.raceAllFirst([
          outbox.drainTo(link),
          inBackground(link.listen ?? Effect.never),
          link.ping ? keepPinging(link.ping, PING_INTERVAL, inBackground) : Effect.never,
        ])
      },
      failed: (error, failures) => {
        if (error instanceof WakeUpUnavailable) return (giveUp(error), "stop")
        report(error, failures, null)
        settle({ ...polling(`The ${adapter} adapter is not connected. Polling until it is.`), adapter }, false)
        return "retry"
      },
      longestPause: LONGEST_PAUSE,
      inBackground,
    })
  }

  yield* Effect.addFinalizer(() => Deferred.succeed(selected, undefined))
  yield* Effect.andThen(used.await, select).pipe(
    Effect.flatMap((choice) => ("connect" in choice ? relay(choice) : Effect.sync(() => settle(choice, false)))),
    Effect.catch((error) => Effect.sync(() => giveUp(error))),
    inRealTime,
    Effect.withTracerEnabled(false),
    Effect.forkScoped,
  )
  // A short script's last notification still leaves.
  yield* Effect.addFinalizer(() =>
    Effect.raceFirst(outbox.flushed, down.await).pipe(Effect.timeoutOption(FLUSH_TIMEOUT), inRealTime),
  )

  return {
    notifyHere: signals.notifyHere,
    watch: (role) => {
      used.openUnsafe()
      return signals.watch(role)
    },
    notify: (role) => {
      outbox.add(role)
      used.openUnsafe()
      signals.notifyHere(role)
    },
    capability: Effect.andThen(used.open, Deferred.await(selected)).pipe(Effect.map(() => capability)),
  } satisfies WakeUp["Service"]
})
