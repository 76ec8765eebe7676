/** Adds refreshing, the theme switch and a shortcut. Every page works without it. */
export const script = `"use strict"
{
  const root = document.documentElement
  const THEME = "solid-objects-theme"
  const PAUSED = "solid-objects-paused"
  root.dataset.theme = localStorage.getItem(THEME) ?? ""

  /** Replacing a part would lose a selection in it, or the place of someone who is tabbing through it. */
  function isInUse(part) {
    const selection = getSelection()
    return part.querySelector(":focus-visible, :active") || (!selection.isCollapsed && selection.containsNode(part, true))
  }

  async function refresh() {
    const response = await fetch(location.href, { redirect: "error", signal: AbortSignal.timeout(30000) })
    if (!response.ok) throw new Error("The page answered " + response.status)
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html")
    for (const part of document.querySelectorAll("[data-live]")) {
      const next = fresh.getElementById(part.id)
      if (!next || isInUse(part) || next.isEqualNode(part)) continue
      const scrolled = [...part.querySelectorAll("pre, .rows")].map((box) => [box.scrollLeft, box.scrollTop])
      part.replaceWith(next)
      next.querySelectorAll("pre, .rows").forEach((box, index) => box.scrollTo(...(scrolled[index] ?? [0, 0])))
    }
  }

  async function keepLive(button) {
    const isPaused = () => sessionStorage.getItem(PAUSED) === "true"
    const show = (state) => (button.textContent = button.dataset.state = isPaused() ? "Paused" : state)
    button.onclick = () => (sessionStorage.setItem(PAUSED, !isPaused()), show("Live"))
    button.hidden = false
    show("Live")
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, document.querySelector("[data-hurry]") ? 1000 : 5000))
      if (!isPaused() && !document.hidden) show(await refresh().then(() => "Live", () => "Offline"))
    }
  }

  addEventListener("DOMContentLoaded", () => {
    const theme = document.getElementById("theme")
    theme.hidden = false
    theme.onclick = () => {
      const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches
      localStorage.setItem(THEME, (root.dataset.theme = isDark ? "light" : "dark"))
    }
    const tab = document.querySelector("aside [aria-current=page]")
    tab?.parentElement.scrollTo(tab.offsetLeft - innerWidth / 3, 0)
    const live = document.getElementById("live")
    if (live) keepLive(live)
  })

  addEventListener("change", ({ target }) => target.matches(".filters select") && target.form.requestSubmit())

  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select, textarea")) return
    event.preventDefault()
    document.getElementById("jump").focus()
  })
}
`
