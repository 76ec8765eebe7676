const grouped = new Intl.NumberFormat("en-US")

/** A count that reached its cap means "at least". */
export const count = (value: number, cap = Infinity): string => `${grouped.format(value)}${value >= cap ? "+" : ""}`

export const counted = (value: number, noun: string, cap?: number): string =>
  `${count(value, cap)} ${noun}${value === 1 ? "" : "s"}`

const units = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1_000],
] as const

/** In the largest unit that fits. */
export function duration(milliseconds: number): string {
  const [unit, size] = units.find(([, size]) => milliseconds >= size) ?? ["ms", 1]
  const value = Math.max(0, milliseconds) / size
  return `${count(Number(value.toFixed(value < 10 ? 1 : 0)))} ${unit}`
}

export function relative(time: number, now: number): string {
  if (Math.abs(now - time) < 1_000) return "just now"
  return time < now ? `${duration(now - time)} ago` : `in ${duration(time - now)}`
}

export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1)
