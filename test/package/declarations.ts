// Reads the installed package's declarations. TypeScript 7 has no stable API, so this uses the application's 5.9.
import { writeFile } from "node:fs/promises"
import { createRequire } from "node:module"
import { join } from "node:path"

const OURS = "node_modules/solid-objects/"

/** Writes a strict project that imports the entry points, and resolves with the path of its tsconfig. */
export async function writeConsumer(
  folder: string,
  title: string,
  names: Array<string>,
  options = {},
  files: Array<string> = [],
) {
  const imports = names.map((name, index) => `export * as entry${index} from "${name}"\n`)
  await writeFile(join(folder, `${title}.ts`), imports.join(""))
  const compilerOptions = {
    strict: true,
    exactOptionalPropertyTypes: true,
    noUncheckedIndexedAccess: true,
    verbatimModuleSyntax: true,
    skipLibCheck: false,
    noEmit: true,
    target: "es2024",
    lib: ["es2024", "esnext.disposable", "dom"],
    module: "nodenext",
    types: ["node"],
    ...options,
  }
  const path = join(folder, `tsconfig.${title}.json`)
  await writeFile(path, JSON.stringify({ compilerOptions, files: [`${title}.ts`, ...files] }))
  return path
}

export function readDeclarations(folder: string, tsconfig: string) {
  const ts = createRequire(join(folder, "package.json"))("typescript")
  const { fileNames, options } = ts.getParsedCommandLineOfConfigFile(tsconfig, {}, ts.sys)
  const program = ts.createProgram(fileNames, options)
  const checker = program.getTypeChecker()
  const isOurs = (file) => file.fileName.includes(OURS)
  const nameOf = (file) => file.fileName.split(OURS)[1] ?? file.fileName
  const ours = program.getSourceFiles().filter(isOurs)
  const consumers = fileNames.map((name) => program.getSourceFile(name))

  /** Each export once, with those of the namespaces among them. */
  function exportsOf(module, found = new Set<any>()) {
    for (const each of checker.getExportsOfModule(module)) {
      const symbol = each.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(each) : each
      if (symbol.declarations?.some(ts.isSourceFile)) exportsOf(symbol, found)
      else found.add(symbol)
    }
    return found
  }
  const exported = [...exportsOf(checker.getSymbolAtLocation(consumers[0]))]

  function anysIn(node, found: Array<string> = []) {
    // The compiler copies these from Effect's class factories, as in `Data.TaggedError`'s bound on its fields.
    const declared = ts.isTypeParameterDeclaration(node) && ts.findAncestor(node, ts.isVariableDeclaration)
    if (declared && declared.name.getText().endsWith("_base")) return found
    if (node.kind === ts.SyntaxKind.AnyKeyword) found.push(`${nameOf(node.getSourceFile())}: ${node.parent.getText()}`)
    node.forEachChild((child) => void anysIn(child, found))
    return found
  }

  return {
    version: ts.version,
    exported: exported.map(({ name }) => name),
    errors: () =>
      [...ours, ...consumers]
        .flatMap((file) => ts.getPreEmitDiagnostics(program, file))
        .map(
          ({ file, messageText }) => `${file && nameOf(file)}: ${ts.flattenDiagnosticMessageText(messageText, " ")}`,
        ),
    anys: () => ours.flatMap((file) => anysIn(file)),
    undocumented: () =>
      exported
        .filter((symbol) => symbol.getDocumentationComment(checker).length === 0)
        .map((symbol) => `${nameOf(symbol.declarations[0].getSourceFile())}: ${symbol.name}`),
  }
}
