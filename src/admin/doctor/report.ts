import { summarize } from "../../domain/failure.ts"
import { type JsonObject, parseFrozen } from "../../domain/json.ts"

/** What one check found. A warning or a failure says what to do. */
export interface DoctorCheck {
  readonly name: "configuration" | "schema" | "authorization" | "database" | "wakeUp" | "runtime" | "roundTrip"
  readonly status: "pass" | "warn" | "fail" | "info" | "skip"
  readonly message: string
  readonly details?: JsonObject
}

/** Healthy unless a check failed. */
export interface DoctorReport {
  readonly healthy: boolean
  readonly checks: ReadonlyArray<DoctorCheck>
}

export type Finding = Omit<DoctorCheck, "name">

export const finding = (status: Finding["status"], message: string, details?: object): Finding =>
  details ? { status, message, details: parseFrozen(JSON.stringify(details)) as JsonObject } : { status, message }

/** Passes unless there are warnings. */
export const verdict = (warnings: ReadonlyArray<string | false>, otherwise: string, details: object): Finding => {
  const text = warnings.filter(Boolean).join(" ")
  return finding(text ? "warn" : "pass", text || otherwise, details)
}

/** A check that could not be made. */
export function failure(error: unknown): Finding {
  const { name, message } = summarize(error)
  const cure = "Check that the database is reachable and writable, and that no long transaction holds its locks."
  const cause = name === "TimeoutError" ? "The database did not answer in time." : message.replace(/\.?$/, ".")
  return finding("fail", name === "UnsupportedDatabase" ? message : `${cause} ${cure}`, { errorName: name })
}

export const reportOf = (checks: ReadonlyArray<DoctorCheck>): DoctorReport =>
  Object.freeze({
    healthy: checks.every(({ status }) => status !== "fail"),
    checks: Object.freeze(checks.map((check) => Object.freeze(check))),
  })

/** The report on a database that cannot even be opened, so that no check can run. */
export const unopened = (error: unknown): DoctorReport => reportOf([{ name: "database", ...failure(error) }])
