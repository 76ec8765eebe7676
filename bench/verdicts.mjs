import { startTable } from "./table.mjs"

export const number = (value, digits = 0) =>
  value.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits })

/** A table of figures, some with a target. `report` prints one row, and `allMet` says whether none missed. */
export function startVerdicts() {
  const printRow = startTable({ Database: -10, Work: -40, Measured: -62, Target: -22, Met: -3 })
  let allMet = true
  return {
    report: (db, work, measured, target = "", met) => {
      allMet &&= met !== false
      printRow([db, work, measured, target, met === undefined ? "" : met ? "yes" : "NO"])
    },
    allMet: () => allMet,
  }
}

export const summary = ({ opsPerSecond, p50, p99 }) =>
  `${number(opsPerSecond)}/s, p50 ${number(p50, 1)} ms, p99 ${number(p99, 1)} ms`
