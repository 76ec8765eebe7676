// `npm run servers`: keeps the test servers up until Ctrl-C, and prints the lines that make `npm test` use them.
import { provideServers, serverNames, urlVariable } from "./provide.ts"

const { urls, missing } = await provideServers(serverNames, { durable: false })
for (const message of missing) console.error(`Skipped ${message}`)
for (const name of serverNames) if (urls[name]) console.log(`export ${urlVariable(name)}=${urls[name]}`)
