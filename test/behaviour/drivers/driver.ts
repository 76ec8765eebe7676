// What a scenario may say, and what both drivers offer. Names and units are those of the Promise API.

/** An actor, described once. A handler is `(args, self) => result`; one that awaits must be declared `async`. */
export interface ActorSpec {
  type: string
  state?: Record<string, any>
  operations?: Record<string, (args: any, self: Self) => any>
  queries?: Record<string, (self: Self) => any>
  /** By operation: `timeoutMilliseconds`, `maxAttempts`, `retryDelayMilliseconds`. */
  operationOptions?: Record<string, Record<string, any>>
  version?: number
  migrations?: Array<{ from: number; to: number; migrate: (state: any) => any }>
  onActivate?: (self: Self) => any
  onDeactivate?: (self: Self) => any
}

type Methods<Result> = Record<string, (args?: any) => Result>

/** The running actor. Change `state` in place. */
export interface Self {
  actorId: string
  state: any
  /** Lasts as long as the activation. Only an actor with a hook has one in the Effect API. */
  memory: any
  message: any
  /** For `async` handlers. */
  signal: AbortSignal
  reject(code: string, options: { message: string; details?: any }): never
  emit(name: string, args?: any, options?: Record<string, any>): { id: string }
  requestEffectRecovery(handle: { id: string }): void
  commitAction(name: string, args?: any): void
  sendTo(actor: ActorSpec, id: string, options?: Record<string, any>): Methods<void>
  schedule(options: Record<string, any>): Methods<{ name: string }>
  unschedule(reminder: any, options?: { key?: any }): void
  unscheduleAll(operation: string): void
  reminder(reminder: any, options?: { key?: any }): Promise<any>
  reminders(operation: string): Promise<Array<any>>
  /** A reference as the turn's own code would make it. For `async` handlers. */
  ref(actor: ActorSpec, id: string): Reference
}

export interface Message {
  id: string
  requestId: string
  actorType: string
  actorId: string
  sequence: bigint
  status: (options?: any) => Promise<string>
  result: (options?: any) => Promise<any>
  wait: (options?: any) => Promise<any>
  outcome: (options?: any) => Promise<any>
}

/** Operations and queries are `ref.name(args, options)`, and sends are `ref.send.name(args, options)`. */
export type Reference = Record<string, (args?: any, options?: any) => Promise<any>> & {
  send: Record<string, (args?: any, options?: any) => Promise<Message>>
  snapshot: (options?: any) => Promise<any>
  destroy: (options?: any) => Promise<boolean>
  findBy: (by: any) => Promise<Message | undefined>
}

/** Statements with `?` parameters. */
export interface Connection {
  run: (sql: string, parameters?: Array<any>) => Promise<unknown>
  all: (sql: string, parameters?: Array<any>) => Promise<Array<any>>
}

/** The code that a runtime knows. */
export interface Code {
  actors?: Array<ActorSpec>
  /** `(args, context)`, where the context also has `signal`. */
  effects?: Record<string, (args: any, context: any) => any>
  /** By effect: the options of `registerEffect`. */
  effectOptions?: Record<string, Record<string, any>>
  /** `(args, context)`, where the context also has `connection`. */
  commitActions?: Record<string, (args: any, context: { connection: Connection } & Record<string, any>) => any>
}

export interface Driver {
  ref: (actor: ActorSpec, id: any) => Reference
  register: (code: Code) => Promise<void>
  /** A transaction of the application's, on the runtime's own database client. Use the `ref` that it gives. */
  transaction: <A>(body: (transaction: Connection & Pick<Driver, "ref">) => Promise<A>) => Promise<A>
  /** The graceful shutdown. It may be called twice. */
  close: () => Promise<void>
}

export const isAsync = (handler) => handler[Symbol.toStringTag] === "AsyncFunction"

export const mapValues = (record, change) =>
  Object.fromEntries(Object.entries(record ?? {}).map(([name, value]) => [name, change(value, name)]))

export function memoized(make) {
  const made = new WeakMap()
  return (key) => made.get(key) ?? made.set(key, make(key)).get(key)
}
