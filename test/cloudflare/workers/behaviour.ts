// Every file of test/behaviour, which the bundler lists, in a Worker beside the objects that it calls.
import { answering } from "./answering.ts"

export { EffectActors, PromiseActors } from "./deployments.ts"

// Loading vitest sets a timer, which a Worker may do only in a request.
const loaded =
  (name: string) =>
  async (...args) => (await import("behaviour-files"), globalThis[name](...args))

export default { fetch: answering({ testNames: loaded("testNames"), runTest: loaded("runTest") }) }
