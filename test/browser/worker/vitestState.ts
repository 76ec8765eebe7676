// vitest's `expect` and `vi` look for the state of the worker that runs them.
Object.assign(globalThis, { __vitest_worker__: { config: {} } })
