import { SolidObjectsBrowserClient } from "/solid-objects.js"

const PRICE = 42
const labels = { paying: "Paying…", failed: "Payment failed", sold: "Booked" }
const byId = (id) => document.getElementById(id)
const element = (tag, properties) => Object.assign(document.createElement(tag), properties)

const buttons = new Map()
let seats = {}
let mine = []

async function post(path) {
  const response = await fetch(path, { method: "POST" }).catch(() => undefined)
  byId("notice").textContent = response ? await response.text() : "The box office cannot be reached."
}

for (const row of "ABCDEFGH") {
  const line = element("div", { className: "row" })
  line.append(element("span", { textContent: row }))
  for (let number = 1; number <= 16; number++) {
    const seat = `${row}${number}`
    const button = element("button", { className: "seat", title: seat, ariaLabel: seat })
    button.style.setProperty("--from-centre", (number - 8.5) ** 2)
    button.onclick = () => post(`${seats[seat] ? "/release" : "/hold"}?seat=${seat}`)
    buttons.set(seat, line.appendChild(button))
  }
  line.append(element("span", { textContent: row }))
  byId("seats").append(line)
}
byId("pay").onclick = () => post("/pay")

function drawSeats() {
  const counts = { free: 0, held: 0, sold: 0 }
  for (const [seat, button] of buttons) {
    const own = mine.find((claim) => claim.seat === seat)
    const status = (button.dataset.status = seats[seat] ?? "free")
    counts[status]++
    button.toggleAttribute("data-mine", own !== undefined)
    button.disabled = status !== "free" && own?.status !== "held"
  }
  for (const [status, count] of Object.entries(counts)) byId(status).textContent = count
}

function drawOrder() {
  const items = mine.map(({ seat, status, expiresAt }) => {
    const left = `Held for ${Math.max(Math.ceil((expiresAt - Date.now()) / 1000), 0)} s`
    const item = element("li", { className: status })
    item.append(element("b", { textContent: seat }), element("span", { textContent: labels[status] ?? left }))
    return item
  })
  byId("mine").replaceChildren(...items)
  const held = mine.filter(({ status }) => status === "held").length
  Object.assign(byId("pay"), { disabled: held === 0, textContent: held ? `Pay $${held * PRICE}` : "Pick a seat" })
}
setInterval(drawOrder, 1000)

const client = new SolidObjectsBrowserClient({
  url: "/realtime",
  onInvalidation({ observables }) {
    seats = observables.seats ?? seats
    drawSeats()
  },
  onPayload({ payload }) {
    mine = payload
    drawSeats()
    drawOrder()
  },
  onConnectionChange: (connected) =>
    Object.assign(byId("connection"), {
      className: connected ? "live" : "",
      textContent: connected ? "Live" : "Reconnecting",
    }),
})
client.subscribe({ actorType: "Show", actorId: "opening-night", payloads: ["mine"] })
client.connect()
