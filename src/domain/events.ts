/** Identities, names, counts, durations and error class names. */
export type EventAttributes = Readonly<Record<string, string | number | boolean | null>>

/** Something that the runtime did. It is frozen and holds metadata only. */
export interface InstrumentationEvent {
  readonly schemaVersion: 1
  readonly name: string
  /** An ISO 8601 time, by this process's clock. */
  readonly occurredAt: string
  readonly adapter: string
  readonly actorType: string | null
  readonly actorId: string | null
  readonly incarnation: string | null
  readonly revision: string | null
  readonly messageId: string | null
  readonly attempt: number | null
  readonly attributes: EventAttributes
}

const text = (value: EventAttributes[string] | undefined): string | null =>
  value === undefined || value === null ? null : String(value)

export const makeEvent = (
  name: string,
  adapter: string,
  time: number,
  attributes: EventAttributes,
): InstrumentationEvent =>
  Object.freeze({
    schemaVersion: 1,
    name: `solid_objects.${name}`,
    occurredAt: new Date(time).toISOString(),
    adapter,
    actorType: text(attributes.actorType),
    actorId: text(attributes.actorId),
    incarnation: text(attributes.instanceId),
    revision: text(attributes.revision),
    messageId: text(attributes.messageId),
    attempt: typeof attributes.attempt === "number" ? attributes.attempt : null,
    attributes: Object.freeze({ ...attributes }),
  })
