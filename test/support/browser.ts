import { existsSync } from "node:fs"
import { delimiter, join } from "node:path"
import { type Browser, chromium } from "playwright-core"

export const executablePath = (process.env.PATH ?? "")
  .split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync)

/** For `describe.skipIf(skipBrowser)`. Under CI nothing is skipped, so a missing Chromium fails at the launch. */
export const skipBrowser = executablePath === undefined && !process.env.CI

/** Starts the Chromium on PATH, headless. Call its `close()` when the tests end. */
export async function launchBrowser(): Promise<Browser> {
  if (executablePath === undefined)
    throw new Error("There is no chromium on PATH. Install it: apt-get install chromium")
  return chromium.launch({ executablePath })
}
