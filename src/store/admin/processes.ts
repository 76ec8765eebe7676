import type { ProcessRow } from "../../domain/records.ts"
import type { Session } from "../../services/Database.ts"
import { processes } from "../tables.ts"
import type { Query } from "./query.ts"

/** The most recently stopped first. */
export const listStoppedProcesses = (session: Session, limit: number): Query<Array<ProcessRow>> =>
  session.query(
    `SELECT ${processes.select()} FROM {processes} WHERE stopped_at IS NOT NULL ORDER BY stopped_at DESC LIMIT ?`,
    [limit],
  )

export const deleteProcess = (session: Session, id: string): Query<void> =>
  session.run([["DELETE FROM {processes} WHERE id = ?", [id]]])
