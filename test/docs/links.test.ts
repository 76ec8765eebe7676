import { existsSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, it } from "vitest"
import { root } from "../cli/support.ts"
import { FENCE, pages, read } from "./pages.ts"

const prose = (page: string) => read(page).replaceAll(FENCE, "")

const anchorsOf = (page: string) =>
  [...prose(page).matchAll(/^#+ (.+)$/gm)].map(([, title]) =>
    title!
      .toLowerCase()
      .replaceAll(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  )

it.each(pages)("every link in %s resolves", (page) => {
  const links = [...prose(page).matchAll(/\]\((?!https?:)([^)]+)\)/g)].map(([, link]) => link!)
  const broken = links.filter((link) => {
    const [file, anchor] = link.split("#")
    const target = file ? join(dirname(page), file) : page
    return !existsSync(join(root, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor))
  })
  expect(broken).toEqual([])
})

it("the README links every page", () => {
  expect(pages.filter((page) => page.startsWith("docs") && !read("README.md").includes(`](${page})`))).toEqual([])
})
