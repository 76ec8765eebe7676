// Vitest's global setup. Test files, and the processes that they start, find the servers in the environment.
import { provideServers, serverNames, urlVariable } from "../../scripts/servers/provide.ts"

export default async function setup() {
  const { urls, missing, close } = await provideServers(serverNames, { durable: false })
  if (process.env.CI && missing.length > 0) {
    await close()
    throw new Error(`Every server is required under CI.\n${missing.join("\n")}`)
  }
  for (const name of serverNames) process.env[urlVariable(name)] = urls[name] ?? ""
  return async () => {
    await close()
    // Said last, so that it stands beside the summary.
    for (const message of missing) console.warn(`Skipped the tests on ${message}`)
  }
}
