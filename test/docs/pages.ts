import { globSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { root } from "../cli/support.ts"

export const read = (page: string) => readFileSync(join(root, page), "utf8")

export const pages = globSync(["*.md", "docs/*.md"], { cwd: root }).toSorted()

export const FENCE = /^( *)```(.*)\n([^]*?)^\1```$/gm

/** The cells of every table row whose first cell is code, by that code. */
export const rowsOf = (text: string) =>
  new Map(
    [...text.matchAll(/^\| `([^`]+)` +\|(.*)\|$/gm)].map(([, name, rest]) => [
      name!,
      rest!.split("|").map((cell) => cell.trim()),
    ]),
  )
