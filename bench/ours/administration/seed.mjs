// A database with a long history, written by SQL: ten messages to an actor, by default forty days old.
import { idPrefix } from "../../../src/domain/ids.ts"

const DAY = 86_400_000
const MESSAGES_PER_ACTOR = 10

/**
 * The statements that fill installed tables with `size` messages, of which 1% are dead, 1% ready and 10% keyed.
 * Every actor has a reminder and an effect. A tenth of those effects are dead, and so are as many broadcasts.
 */
export function seedStatements(family, size, age = 40 * DAY) {
  const actors = size / MESSAGES_PER_ACTOR
  const now = Date.now()
  const old = now - age
  const id = (kind, n) => `concat('${idPrefix(old)}-7000-800${kind}-', 100000000000 + ${n})`
  const instance = id(0, "n")
  const owner = { instance_id: instance, actor_type: "'Account'", actor_id: "concat('account-', n)" }
  const when = (condition, value, otherwise = "NULL") => `CASE WHEN ${condition} THEN ${value} ELSE ${otherwise} END`
  const error = `'{"name":"Error","message":"The upstream service is down"}'`
  const insert = (table, row, where = "1 = 1") =>
    `INSERT INTO solid_objects_${table} (${Object.keys(row).join()})
     SELECT ${Object.values(row).join()} FROM numbers WHERE n < ${actors} AND ${where} ORDER BY n`
  const zeros = (...columns) => Object.fromEntries(columns.map((column) => [column, 0]))

  const messageId = (sequence) => id(1, `${sequence * actors} + n`)
  const [hasDead, hasReady] = ["n % 10 = 1", "n % 10 = 2"]
  const messages = (sequence) => {
    const isDead = sequence === 5 ? hasDead : "1 = 0"
    const isReady = sequence === MESSAGES_PER_ACTOR ? hasReady : "1 = 0"
    return insert("messages", {
      id: messageId(sequence),
      ...owner,
      sequence,
      operation: "'deposit'",
      delivery_mode: "'async'",
      idempotency_key: sequence === 2 ? "'opening'" : "NULL",
      status: when(isDead, "'dead'", when(isReady, "'ready'", "'completed'")),
      attempts: 1,
      enqueued_at: old,
      finished_at: when(`NOT (${isReady})`, old),
      error: when(isDead, error),
      result: "'1'",
      arguments: `'{"amount":1}'`,
    })
  }
  const outbox = (kind) => ({
    id: id(kind, "n"),
    ...owner,
    message_id: messageId(1),
    sequence: 1,
    status: when(hasDead, "'dead'", "'completed'"),
    attempts: 1,
    due_at: when(hasDead, old),
    created_at: old,
    error: when(hasDead, error),
  })
  const filled = ["instances", "messages", "idempotency_keys", "dead_letters", "effects", "broadcasts", "reminders"]

  return [
    "CREATE TABLE digits (d BIGINT)",
    `INSERT INTO digits VALUES ${Array.from({ length: 1_000 }, (_, d) => `(${d})`).join()}`,
    "CREATE TABLE numbers (n BIGINT PRIMARY KEY)",
    `INSERT INTO numbers SELECT a.d * 1000 + b.d FROM digits a, digits b WHERE a.d * 1000 < ${actors}`,
    insert("instances", {
      actor_type: owner.actor_type,
      actor_id: owner.actor_id,
      id: instance,
      version: 1,
      revision: 1,
      last_sequence: MESSAGES_PER_ACTOR,
      done_sequence: when(hasReady, MESSAGES_PER_ACTOR - 1, MESSAGES_PER_ACTOR),
      ...zeros("attempts", "interruptions", "claimed", "generation", "pinned"),
      available_at: when(hasReady, old),
      due_at: when(hasReady, old),
      created_at: old,
      updated_at: old,
      state_version: 1,
      state: `'{"balance":10}'`,
    }),
    ...Array.from({ length: MESSAGES_PER_ACTOR }, (_, index) => messages(index + 1)),
    insert("idempotency_keys", {
      instance_id: instance,
      idempotency_key: "'opening'",
      message_id: messageId(2),
      sequence: 2,
      operation: "'deposit'",
    }),
    insert("dead_letters", { id: messageId(5), ...owner, created_at: old }, hasDead),
    insert("effects", { ...outbox(2), position: 0, name: "'notify'", arguments: "'{}'" }),
    insert("broadcasts", { ...outbox(3), revision: 1, invalidations: "'[]'", observables: "'{}'" }, hasDead),
    insert("reminders", {
      ...owner,
      name: "'deposit'",
      operation: "'deposit'",
      status: when("n % 100 = 3", "'paused'", when("n % 100 = 4", "'completed'", "'scheduled'")),
      run_at: `n + ${when("n % 100 = 4", old, now + DAY)}`,
      missed: "'latest'",
      occurrence: 0,
      updated_at: old,
      arguments: "'{}'",
    }),
    insert(
      "processes",
      {
        id: id(4, "n"),
        kind: "'worker'",
        hostname: "'host'",
        ...zeros("host_process_id", "holds_lock"),
        shutdown_state: "'stopped'",
        started_at: old,
        heartbeat_at: old,
        stopped_at: old,
        metadata: `'{"roles":[],"actorTypes":[],"effects":[]}'`,
      },
      "n < 1000",
    ),
    // The servers would have gathered these statistics by themselves; SQLite never does.
    ...(family === "sqlite" ? [] : filled).map(
      (table) => `${family === "mysql" ? "ANALYZE TABLE" : "ANALYZE"} solid_objects_${table}`,
    ),
  ]
}
