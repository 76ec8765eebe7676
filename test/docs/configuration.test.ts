import { expect, it } from "vitest"
import { tunables } from "../../src/domain/settings.ts"
import { read, rowsOf } from "./pages.ts"

const [, promise, effect, ...shared] = read("docs/configuration.md").split(/^## /m)
const UNITS = { ms: 1, s: 1e3, min: 6e4, h: 36e5, days: 864e5, KiB: 2 ** 10, MiB: 2 ** 20 }

function valueOf(cell: string) {
  if (cell.startsWith("`")) return JSON.parse(cell.slice(1, -1))
  const [amount, unit] = cell.replaceAll(",", "").split(" ")
  return Number(amount) * (unit ? UNITS[unit as keyof typeof UNITS] : 1)
}

/** The members that an interface declares itself. */
const membersOf = (file: string, name: string) =>
  [
    ...new RegExp(`^export interface ${name}\\b[^]*?^}`, "m").exec(read(file))![0].matchAll(/^ {2}readonly (\w+)/gm),
  ].map(([, member]) => member!)

it("lists every shared option with its default", () => {
  const documented = [...rowsOf(shared.join(""))].map(([name, [initial]]) => [name, valueOf(initial!)])
  const real = Object.entries(tunables).map(([name, [initial]]) => [name, initial])
  expect(Object.fromEntries(documented)).toEqual(Object.fromEntries(real))
})

it("lists the options of each API", () => {
  expect(new Set(rowsOf(promise!).keys())).toEqual(
    new Set([
      ...membersOf("src/promise/options.ts", "CoreRuntimeOptions"),
      ...membersOf("src/node/createRuntime.ts", "RuntimeOptions"),
    ]),
  )
  expect(new Set(rowsOf(effect!).keys())).toEqual(
    new Set([
      ...membersOf("src/runtime/options.ts", "RuntimeOptions"),
      ...membersOf("src/node/SolidObjects.ts", "Options"),
    ]),
  )
})
