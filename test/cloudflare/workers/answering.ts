/** A fetch handler through which a test in Node calls these functions. */
export const answering = (functions: Record<string, (...args: Array<any>) => unknown>) => async (request: Request) => {
  const [name, args] = await request.json()
  const answer = await Promise.try(functions[name]!, ...args).then(
    (value) => ({ value }),
    (error) => ({ error: { ...error, name: error.name, message: error.message, stack: error.stack } }),
  )
  return new Response(JSON.stringify(answer, (_, value) => (typeof value === "bigint" ? Number(value) : value)))
}
