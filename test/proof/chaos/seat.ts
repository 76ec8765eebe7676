// A place for one process, which is filled again whenever its process is ended.
import { type ChildProcess, fork } from "node:child_process"
import { once } from "node:events"
import { tmpdir } from "node:os"
import { join } from "node:path"
import type { Orders } from "./child.ts"
import type { Proxy } from "./proxy.ts"

/** A shutdown has its own timeout, so a process that outlasts this has hung. */
const STOP_WITHIN = 30_000

export class Seat {
  readonly proxy: Proxy | undefined
  /** What its processes did that no fault explains. */
  readonly surprises: Array<string> = []
  /** Resolves once the current process has started, or has died. */
  started!: Promise<unknown>
  private child!: ChildProcess
  private exited!: Promise<unknown>
  private finished!: Promise<unknown>
  private isEnding = false
  private occupants = 0
  private readonly orders: Orders
  private readonly environment: Record<string, string>

  constructor(orders: Orders, proxy: Proxy | undefined, environment: Record<string, string>) {
    this.orders = orders
    this.proxy = proxy
    this.environment = environment
    this.fill()
    // A stopped process cannot notice that its parent is gone.
    process.once("exit", () => this.child.kill("SIGKILL"))
  }

  fill(): void {
    const name = `${this.orders.name}.${++this.occupants}`
    const child = (this.child = fork(
      join(import.meta.dirname, "child.ts"),
      [JSON.stringify({ ...this.orders, name })],
      {
        execArgv: [],
        env: { ...process.env, NODE_COMPILE_CACHE: join(tmpdir(), "node-compile-cache"), ...this.environment },
        stdio: ["ignore", "ignore", "pipe", "ipc"],
      },
    ))
    let errors = ""
    child.stderr!.on("data", (text: Buffer) => (errors += text.toString()))
    this.isEnding = false
    this.exited = once(child, "close").then(([code]) => {
      if (!this.isEnding || code) this.surprises.push(`${name} ended by itself: ${errors}`)
    })
    const hears = (word: string) =>
      Promise.race([this.exited, new Promise((resolve) => child.on("message", (said) => said === word && resolve(0)))])
    this.started = hears("started")
    this.finished = hears("finished")
  }

  signal(signal: "SIGSTOP" | "SIGCONT"): void {
    this.child.kill(signal)
  }

  async end(signal: "SIGKILL" | "SIGTERM"): Promise<void> {
    this.isEnding = true
    this.child.kill(signal)
    const hung = setTimeout(() => {
      this.surprises.push(`${this.orders.name}.${this.occupants} did not stop within ${STOP_WITHIN} ms`)
      this.child.kill("SIGKILL")
    }, STOP_WITHIN)
    await this.exited
    clearTimeout(hung)
  }

  /** Resolves once the callers have had their last answers. */
  async finish(): Promise<void> {
    await this.started
    this.child.send("finish", () => {})
    await this.finished
  }
}
