// The closed-loop load shared by every driver. It imports nothing, so it also runs inside workerd.

const PRECREATED = { hot: 1, warm: 100, cold: 0 }

/** Keeps `concurrency` calls in flight for `seconds`. `leastShare` is 1 when all callers got as many turns. */
export async function keepBusy(concurrency, seconds, call) {
  const latencies = []
  const start = performance.now()
  const end = start + seconds * 1000
  const caller = async () => {
    let calls = 0
    for (let before = performance.now(); before < end; calls++) {
      await call()
      const after = performance.now()
      latencies.push(after - before)
      before = after
    }
    return calls
  }
  const counts = await Promise.all(Array.from({ length: concurrency }, caller))
  const elapsed = performance.now() - start
  const sorted = Float64Array.from(latencies).sort()
  const percentile = (p) => Number(sorted[Math.ceil(p * sorted.length) - 1].toFixed(3))
  return {
    opsPerSecond: Math.round((sorted.length * 1000) / elapsed),
    p50: percentile(0.5),
    p99: percentile(0.99),
    slowest: percentile(1),
    leastShare: Number(((Math.min(...counts) * concurrency) / sorted.length).toFixed(2)),
  }
}

/**
 * Keeps `concurrency` calls in flight for `warmup` seconds, then again for `seconds` measured ones.
 *
 * `increment(id, amount)` resolves with the new count once it is committed.
 * `total(ids)` resolves with the sum of the stored counts of every identity that was called.
 */
export async function closedLoop({ shape, concurrency, seconds, warmup }, { increment, total }) {
  const identities = new Map()
  let issued = 0

  async function call() {
    const id = `c${shape === "cold" ? issued : issued % PRECREATED[shape]}`
    issued++
    const count = await increment(id, 1)
    let seen = identities.get(id)
    if (!seen) identities.set(id, (seen = { calls: 0, sum: 0 }))
    seen.calls++
    seen.sum += count
  }

  while (issued < PRECREATED[shape]) await call()
  await keepBusy(concurrency, warmup, call)
  const measured = await keepBusy(concurrency, seconds, call)

  // An identity called n times must have answered 1..n, and storage must hold every increment.
  const repliesAddUp = identities.values().every(({ calls, sum }) => sum === (calls * (calls + 1)) / 2)
  const stored = Number(await total([...identities.keys()]))
  return { ...measured, verified: repliesAddUp && stored === issued }
}
