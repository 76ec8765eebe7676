// npm run sweep -- [--database sqlite|postgresql|mysql] [--stride N]
import { parseArgs } from "node:util"
import { provideServers } from "../../../scripts/servers/provide.ts"
import { createScratch } from "../../../scripts/servers/scratch.ts"
import { databases, wholeNumber } from "../arguments.ts"
import { sweep } from "./sweep.ts"

const { values } = parseArgs({ options: { database: { type: "string" }, stride: { type: "string", default: "1" } } })
const stride = wholeNumber("stride", values.stride)

for (const family of databases(values.database)) {
  const servers = await provideServers(family === "sqlite" ? [] : [family], { durable: false })
  try {
    if (servers.missing.length > 0) throw new Error(servers.missing.join("\n"))
    const scratch = await createScratch(family, family === "sqlite" ? undefined : servers.urls[family])
    const { problems, totals } = await sweep(scratch, { stride }).finally(scratch.drop)
    console.log([...problems, String(totals), `${family}: ${problems.length} runs failed.\n`].join("\n"))
    if (problems.length > 0) process.exitCode = 1
  } finally {
    await servers.close()
  }
}
