import { fork } from "node:child_process"
import { once } from "node:events"
import { setTimeout as sleep } from "node:timers/promises"

const PATIENCE = 90_000

/** Starts member.mjs. Its warnings are expected, so its output is shown only if it ends by itself. */
export function forkMember({ redisUrl, ...plan }) {
  const env = { ...process.env, SOLID_OBJECTS_REDIS_URL: redisUrl }
  const child = fork(`${import.meta.dirname}/member.mjs`, [JSON.stringify(plan)], { env, silent: true })
  let output = ""
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk))
  const closed = once(child, "close")
  const reports = new Map()
  const reportOf = (key) => reports.get(key) ?? reports.set(key, Promise.withResolvers()).get(key)
  child.on("message", ({ key, value }) => reportOf(key).resolve(value))

  const giveUp = (key) => () => Promise.reject(new Error(`No "${key}" from ${plan.api} on ${plan.db}.\n${output}`))
  const report = (key) =>
    Promise.race([reportOf(key).promise, Promise.race([closed, sleep(PATIENCE, 0, { ref: false })]).then(giveUp(key))])
  let asked = 0
  const ask =
    (method) =>
    (...args) => {
      child.send({ key: ++asked, method, args })
      return report(asked)
    }
  return {
    /** Resolves at "ready", or with the time of a run such as "add 3", past or future. */
    report,
    /** Both resolve with `{ result, milliseconds }`, timed in the child. */
    call: ask("call"),
    send: ask("send"),
    kill: () => (child.kill("SIGKILL"), closed),
  }
}
