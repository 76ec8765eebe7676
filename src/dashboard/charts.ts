import type { Traffic, TrafficStep } from "../admin/views/traffic.ts"
import { count, duration } from "./format.ts"
import { type Content, type Html, html } from "./html.ts"

// A plot is 100 units high and 10 wide for each step, and is stretched to fit. Its labels are HTML, which is not.

const series = [
  ["completed", "Completed"],
  ["ready", "Unfinished"],
  ["rejected", "Rejected"],
  ["dead", "Dead"],
] as const

export const totalOf = (step: TrafficStep): number => series.reduce((sum, [name]) => sum + step[name], 0)

/** A round number to end an axis at, whose half is whole too. */
function ceilingOf(most: number): number {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(most, 1)))
  return [2, 3, 4, 5, 6, 8, 10].map((factor) => factor * magnitude).find((top) => top >= most && top % 2 === 0)!
}

interface Plot {
  readonly label: string
  readonly top: number
  readonly format: (value: number) => string
  readonly describe: (step: TrafficStep) => string
  readonly marks: Content
}

function plot({ steps, stepMilliseconds, cappedAt = 0 }: Traffic, { label, top, format, describe, marks }: Plot): Html {
  const width = steps.length * 10
  const span = steps.length * stepMilliseconds
  const columns = steps.map(
    (step, index) =>
      html`<rect class="${step.start < cappedAt ? "uncounted" : "step"}" x="${index * 10}" width="10" height="100">
        <title>
          ${new Date(step.start).toISOString().slice(11, 19)} UTC ·
          ${step.start < cappedAt ? "not counted" : describe(step)}
        </title>
      </rect>`,
  )
  return html`<figure class="chart">
    <div class="y">${[top, top / 2, 0].map((value) => html`<span>${format(value)}</span>`)}</div>
    <svg viewBox="0 0 ${width} 100" preserveAspectRatio="none" role="img" aria-label="${label}">
      <path class="grid" d="M0 0H${width}M0 50H${width}M0 100H${width}" />
      ${marks} ${columns}
    </svg>
    <div class="x"><span>${duration(span)} ago</span><span>${duration(span / 2)} ago</span><span>now</span></div>
  </figure>`
}

export const legend: Content = series.map(([name, label]) => html`<span class="legend ${name}">${label}</span>`)

export function volumeChart(traffic: Traffic): Html {
  const top = ceilingOf(Math.max(...traffic.steps.map(totalOf)))
  const marks = traffic.steps.map((step, index) => {
    let y = 100
    return series.map(([name]) => {
      const height = (step[name] / top) * 100
      y -= height
      const box = html`x="${index * 10 + 1.5}" y="${y.toFixed(2)}" width="7" height="${height.toFixed(2)}"`
      return height > 0 && html`<rect class="${name}" ${box} />`
    })
  })
  const describe = (step: TrafficStep) =>
    series.map(([name, label]) => `${count(step[name])} ${label.toLowerCase()}`).join(", ")
  return plot(traffic, { label: "Messages by arrival time and outcome", top, format: count, describe, marks })
}

export function latencyChart(traffic: Traffic): Html {
  const top = ceilingOf(Math.max(...traffic.steps.map((step) => step.meanMilliseconds ?? 0)))
  // A step in which nothing finished breaks the line.
  const runs: Array<Array<readonly [x: number, y: string]>> = [[]]
  for (const [index, { meanMilliseconds }] of traffic.steps.entries()) {
    if (meanMilliseconds === null) runs.push([])
    else runs.at(-1)!.push([index * 10 + 5, (100 - (meanMilliseconds / top) * 100).toFixed(2)])
  }
  const marks = runs.map((run) => {
    if (run.length === 0) return false
    const line = `M${run.join(" ")}h0`
    return html`<path class="area" d="${line}V100H${run[0]![0]}z" /><path class="line" d="${line}" />`
  })
  const describe = ({ meanMilliseconds: mean }: TrafficStep) => (mean === null ? "none finished" : duration(mean))
  return plot(traffic, { label: "Mean time to finish a message", top, format: duration, describe, marks })
}
