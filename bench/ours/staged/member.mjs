// One of several processes on one database. It does what its parent asks, and reports each run of a handler.
const { api, stuck, ...location } = JSON.parse(process.argv[2])
const { open } = await import(`./${api}.mjs`)
process.on("disconnect", () => process.exit())

function onRun(name, { n }) {
  process.send({ key: `${name} ${n ?? ""}`.trim(), value: performance.timeOrigin + performance.now() })
  if (stuck && name !== "add") return new Promise(() => {})
}

const application = await open({ ...location, roles: true, onRun })
process.on("message", async ({ key, method, args }) => {
  const start = performance.now()
  const result = await application[method](...args)
  process.send({ key, value: { result, milliseconds: performance.now() - start } })
})
process.send({ key: "ready" })
