import { VERSION } from "../domain/version.ts"
import { html } from "./html.ts"
import { icon, type IconName } from "./icons.ts"
import type { CommonOptions, DashboardTab } from "./options.ts"
import type { Page, Refusal, Visit } from "./route.ts"

/** What surrounds every page. */
export interface Frame extends Pick<Visit, "path" | "nonce" | "canWrite">, Pick<CommonOptions, "chartLibrary"> {
  readonly tabs: ReadonlyArray<DashboardTab>
}

const sections: ReadonlyArray<readonly [path: string, label: string, icon: IconName]> = [
  ["/", "Overview", "pulse"],
  ["/instances", "Actors", "grid"],
  ["/mailbox", "Mailboxes", "tray"],
  ["/messages", "Messages", "envelope"],
  ["/reminders", "Reminders", "clock"],
  ["/effects", "Effects", "bolt"],
  ["/broadcasts", "Broadcasts", "signal"],
  ["/dead-letters", "Dead work", "warning"],
  ["/redrives", "Redrives", "again"],
  ["/processes", "Processes", "server"],
  ["/audit", "Audit log", "list"],
]

function navigation({ path, tabs }: Frame, section: string) {
  const links = [...sections, ...tabs.map((tab) => [tab.path, tab.label, "page"] as const)]
  return links.map(
    ([to, label, name]) =>
      html`<a href="${path(to)}" aria-current="${to === section ? "page" : "false"}">${icon(name)}${label}</a>`,
  )
}

function library({ chartLibrary, nonce }: Frame) {
  const integrity = chartLibrary?.integrity && html`integrity="${chartLibrary.integrity}" crossorigin="anonymous"`
  return chartLibrary?.url && html`<script nonce="${nonce}" src="${chartLibrary.url}" ${integrity}></script>`
}

/** A live page fetches itself again, and replaces each element that has `data-live` by the one of the same id. */
export function framed(
  frame: Frame,
  page: Omit<Page, "view">,
  { status = 200, isLive = false }: { readonly status?: number | undefined; readonly isLive?: boolean },
): Response {
  const { path, nonce } = frame
  const document = html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta name="color-scheme" content="light dark" />
        <meta name="robots" content="noindex" />
        <title>${page.title} · Solid Objects</title>
        <link rel="icon" href="data:," />
        <link rel="stylesheet" nonce="${nonce}" href="${path("/assets/dashboard.css")}" />
        <script nonce="${nonce}" src="${path("/assets/dashboard.js")}"></script>
        ${library(frame)}
      </head>
      <body>
        <a class="skip" href="#main">Skip to the content</a>
        <aside>
          <a class="brand" href="${path("/")}">${icon("logo")}Solid Objects</a>
          <nav aria-label="Sections">${navigation(frame, page.section)}</nav>
          <small>Version ${VERSION}</small>
        </aside>
        <div class="column">
          <header class="bar">
            <form role="search" action="${path("/search")}">
              ${icon("search")}
              <input
                id="jump"
                name="q"
                required
                maxlength="512"
                aria-label="Jump to an id"
                placeholder="Jump to an id"
              />
              <kbd>/</kbd>
            </form>
            ${!frame.canWrite && html`<span class="badge">Read-only</span>`}
            ${isLive && html`<button id="live" title="Pause or resume refreshing" hidden>Live</button>`}
            <button id="theme" aria-label="Switch between light and dark" hidden>${icon("theme")}</button>
          </header>
          <main id="main">
            <div class="heading" id="heading" data-live>
              <div>
                <h1>${page.title}</h1>
                ${page.summary && html`<p>${page.summary}</p>`}
              </div>
              <div class="actions">${page.actions}</div>
            </div>
            ${page.content}
          </main>
        </div>
      </body>
    </html>`
  return new Response(document.toString(), { status, headers: { "content-type": "text/html; charset=utf-8" } })
}

const problems: Readonly<Record<number, string>> = {
  400: "Bad request",
  403: "Forbidden",
  404: "Not found",
  405: "Not allowed",
  409: "Not possible now",
  413: "Too large",
  503: "Unavailable",
}

export function problemPage(frame: Frame, { status, message }: Refusal): Response {
  const content = html`<p class="callout bad">${message}</p>`
  return framed(frame, { title: problems[status] ?? "Something went wrong", section: "", content }, { status })
}
