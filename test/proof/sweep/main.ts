// npm run sweep -- [--database sqlite|postgresql|mysql] [--stride N]
import { parseArgs } from "node:util"
import { databases, wholeNumber } from "../arguments.ts"
import { withScratch } from "../withScratch.ts"
import { sweep } from "./sweep.ts"

const { values } = parseArgs({ options: { database: { type: "string" }, stride: { type: "string", default: "1" } } })
const stride = wholeNumber("stride", values.stride)

for (const family of databases(values.database)) {
  const { problems, totals } = await withScratch(family, (location) => sweep(location, { stride }))
  console.log([...problems, String(totals), `${family}: ${problems.length} runs failed.\n`].join("\n"))
  if (problems.length > 0) process.exitCode = 1
}
