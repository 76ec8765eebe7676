import "./asyncContext.ts"
import { aFunction, checkOptions, positive } from "../domain/options.ts"
import { aRedisUrl, redisTransport } from "../drivers/wakeUp/redis.ts"
import { aChannelPrefix } from "../drivers/wakeUp/transport.ts"
import { adapterOf, type WakeUpAdapter } from "../promise/wakeUp.ts"

/** The options of {@link redisWakeUp}. */
export interface RedisWakeUpOptions {
  /** A `redis://` or `rediss://` URL. */
  readonly url: string
  /** Starts the channel's name. Default `"solid_objects"`. */
  readonly channelPrefix?: string | undefined
  /** The longest wait to connect, and to subscribe. Default 1 s. */
  readonly connectionTimeoutMilliseconds?: number | undefined
  /** Hears of each failure, in place of the log. Polling goes on meanwhile. */
  readonly onError?: ((error: unknown) => void) | undefined
}

/** Wake-ups through Redis, for any database. It connects on first use, and needs the package `redis`. */
export function redisWakeUp(options: RedisWakeUpOptions): WakeUpAdapter {
  const rules = {
    url: aRedisUrl,
    channelPrefix: aChannelPrefix,
    connectionTimeoutMilliseconds: positive,
    onError: aFunction,
  }
  checkOptions("redisWakeUp()", options, rules, ["url"])
  return adapterOf({ ...redisTransport(options), onError: options.onError })
}
