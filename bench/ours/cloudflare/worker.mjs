import { closedLoop } from "../../load.mjs"

/** A Worker that runs the load of a request. `open(env)` gives `{ increment(id, amount), count(id) }`. */
export const loadWorker = (open) => ({
  async fetch(request, env) {
    const { increment, count } = open(env)
    const total = async (ids) => (await Array.fromAsync(ids, count)).reduce((sum, each) => sum + each, 0)
    return Response.json(await closedLoop(await request.json(), { increment, total }))
  },
})
