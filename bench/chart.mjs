// The targets' ratios as an SVG bar chart, which reads on a light page and on a dark one.

const LABELS = 330
const BARS = 440
const ROW = 30
const TOP = 56
const COLOURS = { promise: "#2f6fde", effect: "#e08a1e" }
const NAMES = { promise: "Promise API", effect: "Effect API" }

const text = (x, y, content, anchor = "start") => `<text x="${x}" y="${y}" text-anchor="${anchor}">${content}</text>`

/** `rows` are `{ label, target, ratios: { promise, effect } }`. */
export function chartOf(rows) {
  const most = Math.ceil(Math.max(...rows.flatMap(({ target, ratios }) => [target, ...Object.values(ratios)])) / 2) * 2
  const x = (ratio) => Math.round(LABELS + (ratio / most) * BARS)
  const bottom = TOP + rows.length * ROW
  const tick = (left, top, height) => `<path d="M${left} ${top}v${height}" class="target"/>`
  const legend = Object.keys(NAMES).map(
    (api, index) =>
      `<rect x="${LABELS + 120 * index}" y="32" width="12" height="10" fill="${COLOURS[api]}"/>` +
      text(LABELS + 120 * index + 17, 41, NAMES[api]),
  )
  const grid = Array.from({ length: most / 2 + 1 }, (_, index) => 2 * index).map(
    (ratio) =>
      `<path d="M${x(ratio)} ${TOP}V${bottom}" class="grid"/>${text(x(ratio), bottom + 16, `${ratio}×`, "middle")}`,
  )
  const bars = rows.flatMap(({ label, target, ratios }, row) => {
    const top = TOP + row * ROW
    return [
      text(LABELS - 10, top + 19, label, "end"),
      ...Object.entries(ratios).map(
        ([api, ratio], index) =>
          `<rect x="${LABELS}" y="${top + 5 + 10 * index}" width="${x(ratio) - LABELS}" height="9" fill="${COLOURS[api]}"/>`,
      ),
      tick(x(target), top + 2, 25),
    ]
  })
  const title = "Calls a second, divided by the peer's in the same run"
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${LABELS + BARS + 30} ${bottom + 28}" role="img">`,
    `<title>${title}</title>`,
    "<style>text{font:12px system-ui,sans-serif;fill:#222}.grid{stroke:#8884}.target{stroke:#222;stroke-width:2}" +
      "@media(prefers-color-scheme:dark){text{fill:#ddd}.target{stroke:#ddd}}</style>",
    text(LABELS, 18, title),
    ...legend,
    tick(LABELS + 245, 30, 14) + text(LABELS + 253, 41, "Target"),
    ...grid,
    ...bars,
    "</svg>\n",
  ].join("\n")
}
