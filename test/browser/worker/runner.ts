// What stands in for vitest in a worker: its own `expect` and `vi`, and a list of tests that Node runs one by one.
import "./vitestState.ts"

export { expect, vi } from "vitest"

interface Suite {
  name: string
  before: Array<() => unknown>
  after: Array<() => unknown>
}

const tests = new Map<string, { suite: Suite; body: (context) => unknown }>()
let defining: Suite
let running: Suite | undefined
let cleanups: Array<() => unknown> = []

export const describe = (name: string, define: () => void) => ((defining = { name, before: [], after: [] }), define())
export const beforeAll = (hook) => void defining.before.push(hook)
export const afterAll = (hook) => void defining.after.push(hook)
export const it = (name: string, body) => void tests.set(`${defining.name} > ${name}`, { suite: defining, body })
export const onTestFinished = (cleanup) => void cleanups.unshift(cleanup)

Object.assign(globalThis, {
  testNames: () => [...tests.keys()],
  async runTest(name: string) {
    const { suite, body } = tests.get(name)!
    if (suite !== running) for (const hook of [...(running?.after ?? []), ...suite.before]) await hook()
    running = suite
    cleanups = []
    try {
      await body({ onTestFinished })
    } finally {
      for (const cleanup of cleanups) await cleanup()
    }
  },
})
