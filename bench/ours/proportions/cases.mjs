// Features at two sizes, described once for both APIs. A case prepares its actor, and gives the work to time.
import assert from "node:assert/strict"
import { setTimeout as sleep } from "node:timers/promises"

const DAY = 86_400_000
const range = (length) => Array.from({ length }, (_, index) => index)
const rows = (length) => range(length).map((id) => ({ id, name: `Zoë 李 'n' "${id}"\n`, tags: ["a", "🎭"] }))

export const heard = { effects: 0, actions: 0 }

export const Subject = {
  type: "Subject",
  state: { count: 0, rows: [] },
  queries: { size: ({ state }) => state.rows.length },
  operations: {
    add: (_, { state }) => ++state.count,
    echo: (args) => args,
    fill: ({ length }, { state }) => void (state.rows = rows(length)),
    refuse: (_, self) => self.reject("no", { message: "No." }),
    emitMany: ({ length }, self) => range(length).forEach((n) => self.emit("note", { n })),
    commitMany: ({ length }, self) => range(length).forEach((n) => self.commitAction("note", { n })),
    sendMany: ({ length }, self) => range(length).forEach(() => self.sendTo(Subject, `${self.actorId} target`).add()),
    fanOut: ({ length }, self) => range(length).forEach((n) => self.sendTo(Subject, `${self.actorId} ${n}`).add()),
    scheduleMany: ({ length, ...timing }, self) =>
      range(length).forEach((key) => self.schedule({ ...timing, key }).add()),
    countReminders: async (_, self) => (await self.reminders("add")).length,
    clearReminders: (_, self) => self.unscheduleAll("add"),
  },
}

export const Hooked = {
  type: "Hooked",
  state: { count: 0 },
  operations: { add: Subject.operations.add },
  onActivate() {},
}

async function until(condition) {
  for (const deadline = Date.now() + 60_000; !(await condition()); await sleep(2)) assert(Date.now() < deadline)
}
const counted = (actor, count) => until(async () => (await actor.snapshot()).count === count)
const sendAll = (actor, length, options = () => undefined) =>
  Promise.all(range(length).map((n) => actor.send.add({}, options(n))))
const patiently = { timeoutMilliseconds: 60_000 }

async function withHistory(actor, length) {
  const sent = await sendAll(actor, length, (n) => ({ idempotencyKey: `key ${n}` }))
  await sent.at(-1).wait(patiently)
  return sent
}

const onState =
  (work) =>
  async ({ actor, size }) => (await actor.fill({ length: size }), () => work(actor, size))
const withReminders =
  (work) =>
  async ({ actor, size }) => {
    await actor.scheduleMany({ length: size, afterMilliseconds: DAY })
    return () => work(actor, size)
  }

/** Name, the two sizes, and the preparation. */
export const cases = [
  [
    "Echo rows of non-ASCII text",
    [100, 10_000],
    ({ actor, size }) => {
      const args = { rows: rows(size) }
      return async () => assert.equal((await actor.echo(args)).rows.length, size)
    },
  ],
  [
    "Snapshot of rows",
    [500, 50_000],
    onState(async (actor, size) => assert.equal((await actor.snapshot()).rows.length, size)),
  ],
  ["Query beside rows", [500, 50_000], onState(async (actor, size) => assert.equal(await actor.size(), size))],
  ["Rejection beside rows", [500, 50_000], onState((actor) => assert.rejects(actor.refuse(), { code: "no" }))],
  [
    "Keyed sends, run",
    [500, 5_000],
    ({ actor, size }) =>
      async () =>
        assert.equal(await (await withHistory(actor, size)).at(-1).result(), size),
  ],
  [
    "findBy in a history",
    [500, 5_000],
    async ({ actor, size }) => {
      await withHistory(actor, size)
      return async () => assert.equal(await (await actor.findBy({ idempotencyKey: "key 7" })).result(), 8)
    },
  ],
  [
    "Results of messages",
    [200, 2_000],
    async ({ actor, size }) => {
      const sent = await withHistory(actor, size)
      return async () => assert.equal((await Promise.all(sent.map((message) => message.wait(patiently)))).at(-1), size)
    },
  ],
  [
    "Snapshots of many actors",
    [200, 2_000],
    async ({ runtime, id, size }) => {
      const actors = range(size).map((n) => runtime.ref(Subject, `${id} ${n}`))
      await Promise.all(actors.map((actor) => actor.add({}, patiently)))
      return async () =>
        assert((await Promise.all(actors.map((actor) => actor.snapshot()))).every(({ count }) => count === 1))
    },
  ],
  [
    "Destroy a history",
    [500, 5_000],
    async ({ actor, size }) => (await withHistory(actor, size), async () => assert(await actor.destroy())),
  ],
  [
    "Sends in one transaction",
    [100, 1_000],
    ({ runtime, id, actor, size }) =>
      async () => {
        await runtime.transaction(({ ref }) => sendAll(ref(Subject, id), size))
        await counted(actor, size)
      },
  ],
  [
    "Effects of one turn, run",
    [500, 5_000],
    ({ actor, size }) =>
      async () => {
        const total = heard.effects + size
        await actor.emitMany({ length: size })
        await until(() => heard.effects >= total)
      },
  ],
  [
    "Commit actions of one turn",
    [100, 1_000],
    ({ actor, size }) =>
      async () => {
        const total = heard.actions + size
        await actor.commitMany({ length: size }, patiently)
        assert.equal(heard.actions, total)
      },
  ],
  [
    "sendTo one actor, run",
    [900, 9_000],
    ({ runtime, id, actor, size }) =>
      async () => {
        await actor.sendMany({ length: size })
        await counted(runtime.ref(Subject, `${id} target`), size)
      },
  ],
  [
    "sendTo as many actors, run",
    [300, 3_000],
    ({ runtime, id, actor, size }) =>
      async () => {
        await actor.fanOut({ length: size })
        await counted(runtime.ref(Subject, `${id} ${size - 1}`), 1)
      },
  ],
  [
    "Reminders of one actor, fired",
    [500, 5_000],
    ({ actor, size }) =>
      async () => {
        await actor.scheduleMany({ length: size, afterMilliseconds: 0 })
        await counted(actor, size)
      },
  ],
  [
    "Cron reminders, armed",
    [100, 1_000],
    ({ actor, size }) =>
      () =>
        actor.scheduleMany({ length: size, cron: "30 2 29 2 *", timeZone: "America/New_York" }, patiently),
  ],
  [
    "Read reminders",
    [500, 5_000],
    withReminders(async (actor, size) => assert.equal(await actor.countReminders(), size)),
  ],
  [
    "Clear reminders",
    [500, 5_000],
    withReminders(async (actor) => {
      await actor.clearReminders()
      assert.equal(await actor.countReminders(), 0)
    }),
  ],
  [
    "Activate actors with hooks",
    [200, 2_000],
    ({ runtime, id, size }) =>
      async () => {
        const counts = await Promise.all(range(size).map((n) => runtime.ref(Hooked, `${id} ${n}`).add({}, patiently)))
        assert(counts.every((count) => count === 1))
      },
  ],
]
