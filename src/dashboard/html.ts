/** Markup that is safe to send, as opposed to text. `html` makes it. */
export class Html {
  readonly #text: string
  constructor(text: string) {
    this.#text = text
  }
  toString(): string {
    return this.#text
  }
}

/** What can stand in a template. Text is escaped, a list is joined, and `false`, `null` and `undefined` are left out. */
export type Content = Html | string | number | false | null | undefined | ReadonlyArray<Content>

/** Makes any text safe between tags and in a quoted attribute. */
export const escape = (value: unknown): string =>
  String(value).replaceAll(/["&'<>]/g, (character) => `&#${character.charCodeAt(0)};`)

function markupOf(content: Content): string {
  if (content instanceof Html) return content.toString()
  if (Array.isArray(content)) return content.map(markupOf).join("")
  return content === false || content == null ? "" : escape(content)
}

/** A template tag that escapes every value that is not itself markup. Put attribute values in quotes. */
export const html = (parts: TemplateStringsArray, ...values: ReadonlyArray<Content>): Html =>
  new Html(parts.reduce((text, part, index) => text + markupOf(values[index - 1]) + part))

/** Markup from the application's own code. */
export const trusted = (markup: string): Html => new Html(markup)
