// The names that programs written for the original import.
import { expect, it } from "vitest"

const errors = `SolidObjectsError NonRetryableError Rejected MessageFailed SyncEnqueueTimeout SyncInsideTransaction
  SyncTimeout Unauthorized MailboxFull IdempotencyConflict InvalidPayload PayloadTooLarge LostActivation ActorDestroyed
  InvalidActor MessagePruned EnqueueOutcomeUnknown DatabaseDeadlineExceeded UnsupportedDatabase UnsupportedCapability
  UnknownDeadLetter UnknownDeadRow UnknownRedrive UnknownReminder ReminderNotPaused InvalidPayloadBroadcast
  UnknownPayloadBroadcast InvalidTransmitEnvelope InvalidRejectionCode UnknownActorType UnknownOperation
  StateMigrationError ActorCallCycle QueryMutatedState ApplicationWriteForbidden UnknownEffect UnknownCommitAction
  ScheduleWithoutOperation`

it.each([
  [
    "solid-objects",
    `Actor createRuntime configure SolidObjectsRuntime MessageReference broadcastValue broadcastInvalidation
     guardApplicationDatabase parseSubscriptionRequest receiveTransmitEnvelope InProcessWakeUpAdapter runCli VERSION ${errors}`,
  ],
  ["solid-objects/core", `Actor withRuntime ${errors}`],
  ["solid-objects/database/sqlite", "sqlite"],
  ["solid-objects/database/postgresql", "postgresql postgresqlWakeUp"],
  ["solid-objects/database/mysql", "mysql mysqlSql"],
  ["solid-objects/wake-up/redis", "redisWakeUp"],
  ["solid-objects/web", "createDashboard createNodeDashboardHandler"],
  [
    "solid-objects/browser",
    "SolidObjectsBrowserClient SolidObjectsComponentRegistry parseInvalidation parseRealtimeEnvelope",
  ],
])("%s has the original's names", async (entry, names) => {
  const module = await import(entry)
  expect(names.split(/\s+/).filter((name) => module[name] === undefined)).toEqual([])
})
