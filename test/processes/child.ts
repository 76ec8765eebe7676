// Runs the application in a process of its own, for the parent that forked it. SIGTERM is a graceful shutdown.
const plan = JSON.parse(process.argv[2]!)
const tell = (message: object) => process.connected && process.send!(message)
process.on("disconnect", () => process.exit(1))

const code = await import(`./${plan.api ?? "promise"}Application.ts`)
const application = await code.open(plan, (name, details) => tell({ note: { name, details } }))

process.on("SIGTERM", () => application.close().then(() => process.send!({}, () => process.exit(0))))
process.on("message", ({ id, method, args }: any) =>
  application[method](...args).then(
    (value) => tell({ id, value }),
    (error) => tell({ id, error: `${error.name}: ${error.message}` }),
  ),
)
tell({ id: 0 })
