import { type Changes, encodeChanges } from "../domain/broadcasts.ts"
import { parseFrozen } from "../domain/json.ts"
import type { BroadcastRow, InstanceRow } from "../domain/records.ts"
import type { RealtimeEnvelope } from "../protocol/frames.ts"

/** An envelope as JSON text. It is encoded once for all subscribers, and parsed only if one of them wants an object. */
export class Frame {
  readonly text: string
  #envelope: RealtimeEnvelope | undefined

  constructor(text: string) {
    this.text = text
  }

  get envelope(): RealtimeEnvelope {
    return (this.#envelope ??= parseFrozen(this.text) as object as RealtimeEnvelope)
  }
}

type Source = Pick<BroadcastRow, "actorType" | "actorId" | "instanceId" | "revision">

const frame = (kind: RealtimeEnvelope["kind"], source: Source, rest: string): Frame =>
  new Frame(
    `{"version":1,"kind":"${kind}","actorType":${JSON.stringify(source.actorType)},"actorId":${JSON.stringify(source.actorId)},` +
      `"instanceId":"${source.instanceId}","revision":"${source.revision}",${rest}}`,
  )

const sourceOf = ({ actorType, actorId, id }: InstanceRow, revision: number): Source => ({
  actorType,
  actorId,
  instanceId: id,
  revision,
})

export const storedFrame = (row: Source & Pick<BroadcastRow, "observables" | "invalidations">): Frame =>
  frame("invalidation", row, `"observables":${row.observables},"invalidations":${row.invalidations}`)

export const changesFrame = (actor: InstanceRow, revision: number, changes: Changes): Frame =>
  storedFrame({ ...sourceOf(actor, revision), ...encodeChanges(changes) })

export const payloadFrame = (actor: InstanceRow, name: string, payload: string): Frame =>
  frame("payload", sourceOf(actor, actor.revision), `"name":${JSON.stringify(name)},"payload":${payload}`)
