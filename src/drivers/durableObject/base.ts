// @ts-ignore: only the Workers runtime has this module, and only some programs have its types.
import { DurableObject } from "cloudflare:workers"
import type { ObjectClass } from "./platform.ts"

/** The class that a Durable Object must extend to be called by RPC. */
export const baseClass = <Env>(): ObjectClass<Env> => DurableObject as never
