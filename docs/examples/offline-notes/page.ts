import { connectTabClient } from "solid-objects/browser/tab-host"
import { type Note, Notebook } from "./notebook.ts"

const element = <E extends HTMLElement>(id: string) => document.getElementById(id) as E
const say = (id: string, text: string | number) => void (element(id).textContent = String(text))
const complain = (error: unknown) => say("problem", (error as Error).message)

function startWorker() {
  const worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module" })
  say("role", "Following tab")
  worker.onmessage = ({ data }) => say("role", data)
  return worker
}

const id = (localStorage.notebook ??= crypto.randomUUID()) as string
const client = connectTabClient({ name: "notes", startWorker })
const notebook = client.ref(Notebook, id)

let here = { count: 0, latest: [] as ReadonlyArray<Note> }
let onServer = Number(localStorage.onServer ?? 0)
const time = new Intl.DateTimeFormat(undefined, { timeStyle: "short" })

function draw() {
  say("here", here.count)
  say("there", onServer)
  say("waiting", Math.max(here.count - onServer, 0))
  const rows = here.latest.toReversed().map(({ text, writtenAt }, age) => {
    const row = element<HTMLTemplateElement>("note").content.firstElementChild!.cloneNode(true) as HTMLElement
    // Notes arrive in order, so the server's count says which of them it has.
    row.dataset.status = here.count - age <= onServer ? "Synced" : "Waiting"
    row.querySelector("p")!.textContent = text
    row.querySelector("time")!.textContent = time.format(writtenAt)
    row.querySelector("span")!.textContent = row.dataset.status
    return row
  })
  element("notes").replaceChildren(...rows)
}

client.subscribe(notebook, {
  onChange: ({ count, latest }) => ((here = { count, latest }), draw()),
  onError: complain,
})

element("write").addEventListener("submit", (event) => {
  event.preventDefault()
  const input = element<HTMLInputElement>("text")
  const text = input.value
  input.value = ""
  say("problem", "")
  notebook.write({ text, writtenAt: Date.now() }).catch((error) => ((input.value ||= text), complain(error)))
})

// Only for the display: delivery needs none of this.
async function askServer() {
  try {
    const response = await fetch(`/count?notebook=${id}`, { signal: AbortSignal.timeout(5_000) })
    const count = (await response.json()) as number
    if (count !== onServer) {
      localStorage.onServer = onServer = count
      draw()
    }
    say("network", (element("network").dataset.status = "Online"))
  } catch {
    say("network", (element("network").dataset.status = "Offline"))
  }
  setTimeout(askServer, 500)
}
void askServer()
void navigator.serviceWorker.register("/offline.js")
