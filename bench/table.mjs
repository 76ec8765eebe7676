/**
 * Prints the head of a Markdown table, and returns a function that prints one row, so that a long run shows its
 * figures as they come. `widths` maps each heading to its width: negative aligns left, as in printf.
 */
export function startTable(widths) {
  const columns = Object.values(widths)
  const pad = (cell, width) => (width < 0 ? cell.padEnd(-width) : cell.padStart(width))
  const printRow = (cells) => console.log(`| ${columns.map((width, at) => pad(cells[at] ?? "", width)).join(" | ")} |`)
  printRow(Object.keys(widths))
  printRow(columns.map((width) => (width < 0 ? "-".repeat(-width) : ":".padStart(width, "-"))))
  return printRow
}
