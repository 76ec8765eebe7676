import { fileURLToPath } from "node:url"
import { build } from "rolldown"

/** The text of dist/browser/index.js, as the build makes it. */
export async function bundleClient(): Promise<string> {
  const input = fileURLToPath(new URL("../../src/browser/index.ts", import.meta.url))
  const { output } = await build({ input, external: /^[^./\0]/, platform: "neutral", write: false })
  return output[0].code
}
