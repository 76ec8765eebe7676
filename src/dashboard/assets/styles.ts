/** Both themes and every width. It names no font or image that would have to be fetched. */
export const styles = `
:root {
  color-scheme: light dark;
  --page: light-dark(#f7f8fa, #0d0f14);
  --surface: light-dark(#fff, #151821);
  --raised: light-dark(#f1f3f7, #1e222e);
  --line: light-dark(#e3e6ec, #272c3a);
  --text: light-dark(#161a23, #e8eaf0);
  --muted: light-dark(#5f687a, #969fb3);
  --accent: light-dark(#4f46e5, #9b9dff);
  --bars: light-dark(#6d6af0, #7474f2);
  --good: light-dark(#0b7a4b, #4ad295);
  --warn: light-dark(#a15c00, #f4b650);
  --bad: light-dark(#cb2440, #ff7d8e);
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, "Liberation Mono", monospace;
}
[data-theme=light] { color-scheme: light }
[data-theme=dark] { color-scheme: dark }
.good { --tone: var(--good) } .busy { --tone: var(--accent) } .warn { --tone: var(--warn) }
.bad { --tone: var(--bad) } .plain { --tone: var(--muted) }

* { box-sizing: border-box; margin: 0 }
[hidden] { display: none !important }
body { display: grid; grid-template-columns: 216px minmax(0, 1fr); min-height: 100vh; background: var(--page); color: var(--text);
  font: 14px/1.5 Inter, -apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif; font-variant-numeric: tabular-nums }
a { color: var(--accent); text-decoration: none }
a:hover { text-decoration: underline }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 1px }
code, pre, kbd, .id { font: 12.5px/1.6 var(--mono) }
code, bdi, h1, dd, .callout { overflow-wrap: anywhere }
strong, h1, h2 { font-weight: 600 }
time, .id, .whole { white-space: nowrap }
.muted, small { color: var(--muted) }
.icon { flex: none; width: 16px; height: 16px; fill: none; stroke: currentColor; stroke-width: 1.8; stroke-linecap: round; stroke-linejoin: round }
.skip { position: fixed; top: -50px; z-index: 2; padding: 8px 14px; background: var(--surface) }
.skip:focus { top: 0 }

aside { position: sticky; top: 0; display: flex; flex-direction: column; height: 100vh; padding: 0 12px 16px; overflow-y: auto;
  background: var(--surface); border-right: 1px solid var(--line) }
aside a { display: flex; align-items: center; gap: 10px; padding: 7px 10px; border-radius: 7px; color: var(--muted); font-weight: 500; white-space: nowrap }
aside a:hover { color: var(--text); text-decoration: none }
aside nav { display: grid; gap: 2px; margin-top: 8px }
aside nav a:hover { background: var(--raised) }
aside nav a[aria-current=page] { background: color-mix(in srgb, var(--accent) 11%, transparent); color: var(--accent) }
aside .brand { flex: none; height: 56px; padding-left: 4px; color: var(--text); font-size: 15px; font-weight: 650; letter-spacing: -.01em }
.brand .icon { width: 28px; height: 28px; padding: 5px; border-radius: 8px; background: #4f46e5; color: #fff }
aside small { margin-top: auto; padding: 16px 10px 0; font-size: 12px }

.bar { display: flex; align-items: center; gap: 8px; height: 56px; padding: 0 28px; background: var(--surface); border-bottom: 1px solid var(--line) }
.bar form { position: relative; display: flex; flex: 0 1 380px; align-items: center; min-width: 0; margin-right: auto; color: var(--muted) }
.bar form .icon { position: absolute; left: 10px }
.bar input { width: 100%; padding: 0 32px; background: var(--page) }
kbd { position: absolute; right: 8px; padding: 0 5px; border: 1px solid var(--line); border-radius: 4px; font-size: 11px }
#live::before { content: ""; width: 7px; height: 7px; border-radius: 50%; background: var(--good) }
#live[data-state=Paused]::before { background: var(--muted) }
#live[data-state=Offline]::before { background: var(--bad) }
#theme { padding: 0 8px }

button, .button, input, select { height: 32px; max-width: 100%; padding: 0 12px; border: 1px solid var(--line); border-radius: 7px;
  background: var(--surface); color: var(--text); font: inherit; font-size: 13px }
button, .button { display: inline-flex; align-items: center; gap: 7px; font-weight: 500; white-space: nowrap; cursor: pointer }
button:hover, .button:hover { background: var(--raised); text-decoration: none }
.primary, .primary:hover { border-color: transparent; background: #4f46e5; color: #fff }
.primary:hover { background: #4338ca }
td :is(button, .button) { height: 26px; padding: 0 9px; font-size: 12.5px }

main, .stack { display: grid; grid-template-columns: minmax(0, 1fr); gap: 16px }
main { max-width: 1440px; margin: 0 auto; padding: 24px 28px 48px }
.heading, .filters, .filters form, .actions { display: flex; flex-wrap: wrap; align-items: center; gap: 8px }
.heading, .filters { justify-content: space-between }
h1 { font-size: 22px; line-height: 1.3; letter-spacing: -.02em }
.heading p { margin-top: 3px; color: var(--muted) }
.split { display: grid; grid-template-columns: minmax(0, 3fr) minmax(0, 2fr); gap: 16px }
.switcher { display: flex; max-width: 100%; padding: 2px; overflow-x: auto; border: 1px solid var(--line); border-radius: 8px; background: var(--raised) }
.switcher a { padding: 3px 11px; border-radius: 6px; color: var(--muted); font-size: 13px; font-weight: 500; text-decoration: none }
.switcher [aria-current=true] { background: light-dark(#fff, #343a4d); color: var(--text); box-shadow: 0 1px 2px #0002 }

.card, .tile { border: 1px solid var(--line); border-radius: 10px; background: var(--surface); box-shadow: 0 1px 2px #1018280a }
.card { overflow: hidden }
.card > header, .card > footer { display: flex; flex-wrap: wrap; align-items: center; gap: 4px 8px; padding: 12px 16px }
.card > footer { border-top: 1px solid var(--line) }
.card > footer, .aside { color: var(--muted); font-size: 12.5px }
h2, .card > footer span { margin-right: auto }
h2 { font-size: 14px }
.empty { padding: 44px 16px; color: var(--muted); text-align: center }
.confirm { display: grid; justify-items: center; gap: 12px; padding: 36px 16px; text-align: center }
.confirm > strong { font-size: 28px; letter-spacing: -.02em }
.confirm p { color: var(--muted) }
.callout { padding: 11px 16px; border: 1px solid color-mix(in srgb, var(--tone) 28%, transparent); border-radius: 10px;
  background: color-mix(in srgb, var(--tone) 8%, var(--surface)) }
.badge { display: inline-block; padding: 1px 8px; border-radius: 99px; background: color-mix(in srgb, var(--tone, var(--muted)) 12%, transparent);
  color: var(--tone, var(--muted)); font-size: 12px; font-weight: 550; white-space: nowrap }
progress { width: 110px; height: 8px; overflow: hidden; border: 0; border-radius: 9px; background: var(--line); appearance: none }
progress::-webkit-progress-bar { background: var(--line) }
progress::-webkit-progress-value { background: var(--bars) }
progress::-moz-progress-bar { background: var(--bars) }
.confirm progress { width: min(480px, 100%) }

.tiles { display: grid; grid-template-columns: repeat(6, minmax(0, 1fr)); gap: 12px }
.tile { display: grid; align-content: start; gap: 2px; padding: 13px 16px; color: var(--text) }
.tile:hover { border-color: var(--accent); text-decoration: none }
.tile span { color: var(--muted); font-size: 13px; font-weight: 500 }
.tile strong { font-size: 25px; line-height: 1.3; letter-spacing: -.02em }
.tile small { font-size: 12px }
.tile:not(.plain) strong { color: var(--tone) }

.chart { display: grid; grid-template-columns: auto minmax(0, 1fr); gap: 8px; padding: 10px 16px 14px; color: var(--muted); font-size: 11px }
.chart svg { width: 100%; height: 180px; overflow: visible }
.chart .y, .chart .x { display: flex; justify-content: space-between }
.chart .y { flex-direction: column; margin: -8px 0; text-align: right }
.chart .x { grid-column: 2 }
.chart path { vector-effect: non-scaling-stroke }
.chart .grid { stroke: var(--line) }
.chart .line { fill: none; stroke: var(--bars); stroke-width: 2; stroke-linecap: round; stroke-linejoin: round }
.chart .area { fill: var(--bars); opacity: .13 }
.chart rect { fill: var(--series, var(--muted)) }
.chart .step { opacity: 0 }
.chart .step:hover, .chart .uncounted { opacity: .14; shape-rendering: crispEdges }
.completed { --series: var(--bars) } .ready { --series: light-dark(#b9c0d0, #59627a) }
.rejected { --series: #f0b03f } .dead { --series: #ef4a63 }
.aside { display: flex; flex-wrap: wrap; gap: 0 12px }
.legend::before { content: ""; display: inline-block; width: 8px; height: 8px; margin-right: 5px; border-radius: 2px; background: var(--series) }

.rows { overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-size: 13.5px }
th, td { padding: 9px 12px; border-top: 1px solid var(--line); text-align: left }
:is(th, td):first-child { padding-left: 16px }
th { padding-block: 7px; background: color-mix(in srgb, var(--raised) 55%, transparent); color: var(--muted); font-size: 12px; font-weight: 500; white-space: nowrap }
.rows:first-child th { border-top: 0 }
tbody tr:hover { background: color-mix(in srgb, var(--raised) 45%, transparent) }
td[data-label=""] { text-align: right }
td :is(code, .actor) { display: inline-block; width: max-content; max-width: 320px }
.actor { color: var(--text); font-weight: 500 }
.actor span, .failure bdi, .names { color: var(--muted); font-weight: 400 }
.failure strong { color: var(--bad) }
td .failure { display: -webkit-box; min-width: 180px; max-width: 520px; overflow: hidden; -webkit-box-orient: vertical; -webkit-line-clamp: 2 }
.facts { display: flex; flex-wrap: wrap; gap: 14px 16px; padding: 14px 16px; border-top: 1px solid var(--line) }
.facts div { flex: 1 1 auto; min-width: 116px }
dt { color: var(--muted); font-size: 12px }
pre { max-height: 420px; padding: 14px 16px; overflow: auto; border-top: 1px solid var(--line); outline-offset: -2px !important }
pre.dense { white-space: pre-wrap; overflow-wrap: anywhere }
pre .key { color: var(--accent) } pre .text { color: var(--good) }

.timeline { padding: 16px 16px 2px; border-top: 1px solid var(--line); list-style: none }
.timeline li { position: relative; padding: 0 0 16px 26px }
.timeline li::before { content: ""; position: absolute; top: 5px; left: 0; width: 11px; height: 11px; border-radius: 50%; background: var(--tone) }
.timeline li:not(:last-child)::after { content: ""; position: absolute; top: 20px; bottom: -1px; left: 5px; width: 1px; background: var(--line) }
.timeline time { float: right }
.timeline p, .timeline time { color: var(--muted); font-size: 13px }

@media (max-width: 1180px) {
  .tiles { grid-template-columns: repeat(3, minmax(0, 1fr)) }
  .split { grid-template-columns: minmax(0, 1fr) }
}
@media (max-width: 760px) {
  body { display: block }
  aside { position: static; height: auto; padding: 0; border: 0 }
  aside .brand { height: 52px; padding: 0 16px }
  aside nav { display: flex; margin: 0; padding: 0 12px; overflow-x: auto; scrollbar-width: none }
  aside small, kbd, thead { display: none }
  .bar { padding: 0 16px }
  main { padding: 18px 16px 40px }
  input, select { font-size: 16px }
  .tiles { grid-template-columns: repeat(2, minmax(0, 1fr)) }
  .heading { flex-wrap: nowrap }
  .actions { flex: none }
  .filters form { width: 100% }
  .filters :is(input, select) { flex: 1 1 110px; min-width: 0 }
  table, tbody { display: block }
  tr { display: flex; flex-wrap: wrap; gap: 8px 10px; padding: 12px 16px; border-top: 1px solid var(--line) }
  .rows:first-child tr:first-child { border-top: 0 }
  td, td:first-child, td[data-label=""] { min-width: 30%; max-width: 100%; padding: 0; border: 0; text-align: left }
  td:first-child, td:has(.failure, .names, progress), td[data-label=""] { width: 100% }
  td:has(> div:empty) { display: none }
  td:not(:first-child)::before { content: attr(data-label); color: var(--muted); font-size: 11.5px }
  td :is(code, .actor) { max-width: 100% }
}
`
