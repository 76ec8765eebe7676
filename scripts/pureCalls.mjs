// A rolldown plugin. A module-level `Effect.gen(...)` or `Layer.effect(...)` only builds a value, but a bundler cannot
// know that. Marked pure, what an application does not use stays out of its page or Worker.
import { parseAst } from "rolldown/parseAst"

/** Where the calls start that run when a declaration is evaluated. */
function callsIn(node) {
  if (typeof node !== "object" || node === null || /Function|StaticBlock/.test(node.type)) return []
  const inner = Object.values(node).flatMap(callsIn)
  return node.type === "CallExpression" || node.type === "NewExpression" ? [node.start, ...inner] : inner
}

export const pureCalls = {
  name: "pure-calls",
  transform(code, id) {
    if (!id.endsWith(".ts")) return undefined
    // A statement of its own is there for its effect, and is left alone.
    const declarations = parseAst(code, { lang: "ts" }).body.filter(({ type }) => type.endsWith("Declaration"))
    const starts = [...new Set(declarations.flatMap(callsIn))].toSorted((a, b) => a - b)
    return [0, ...starts].map((start, index) => code.slice(start, starts[index])).join("/* @__PURE__ */ ")
  },
}
