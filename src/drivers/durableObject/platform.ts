// The parts of the Workers runtime that this package uses. They are structural, so that the published types compile
// with Cloudflare's global types and without them.

/** The id of a Durable Object. */
export interface ObjectId {
  toString(): string
  equals(other: ObjectId): boolean
}

/** A Durable Object namespace binding. */
export interface ObjectNamespace {
  idFromName(name: string): ObjectId
  idFromString(id: string): ObjectId
  newUniqueId(): ObjectId
  get(id: ObjectId): unknown
}

/** The storage of a SQLite-backed Durable Object. */
export interface ObjectStorage {
  readonly sql: { exec(query: string, ...bindings: Array<unknown>): { toArray(): Array<unknown> } }
  readonly kv: {
    get(key: string): unknown
    put(key: string, value: unknown): void
    delete(key: string): unknown
    list(): Iterable<[string, unknown]>
  }
  transactionSync<A>(body: () => A): A
  getAlarm(): Promise<number | null>
  setAlarm(time: number): Promise<void>
  deleteAlarm(): Promise<void>
  deleteAll(): Promise<void>
}

/** The server's end of a WebSocket that outlives its object's memory. */
export interface HibernatingSocket {
  readonly readyState: number
  send(text: string): void
  close(code?: number): void
  serializeAttachment(value: unknown): void
  deserializeAttachment(): unknown
}

/** What the platform gives to a Durable Object's constructor. */
export interface ObjectState {
  readonly id: ObjectId
  readonly storage: ObjectStorage
  acceptWebSocket(socket: HibernatingSocket): void
  getWebSockets(): Array<HibernatingSocket>
}

/** A Durable Object. The brand is the one that Cloudflare's `DurableObjectNamespace<T>` asks of `T`. */
export interface DurableObjectInstance<Env> {
  readonly __DURABLE_OBJECT_BRAND: never
  readonly ctx: ObjectState
  readonly env: Env
}

/** A Durable Object class with these methods, to export from a Worker. */
export type ObjectClass<Env, Methods = unknown> = new (
  state: ObjectState,
  env: Env,
) => DurableObjectInstance<Env> & Methods

/** No alarm is set further ahead: the platform refuses some of the times that a `Date` can hold. */
export const FURTHEST_ALARM = 366 * 86_400_000
