import { provideServers } from "../../scripts/servers/provide.ts"
import { createScratch, type Family, type Location } from "../../scripts/servers/scratch.ts"

/** Lends an empty database, on the server that the environment names or on a throwaway one. */
export async function withScratch<A>(family: Family, use: (location: Location) => Promise<A>): Promise<A> {
  const servers = await provideServers(family === "sqlite" ? [] : [family], { durable: false })
  try {
    if (servers.missing.length > 0) throw new Error(servers.missing.join("\n"))
    const scratch = await createScratch(family, family === "sqlite" ? undefined : servers.urls[family])
    return await use(scratch).finally(scratch.drop)
  } finally {
    await servers.close()
  }
}
