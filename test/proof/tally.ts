/** Counts by name. */
export class Tally {
  readonly counts: Record<string, number> = {}

  add(name: string, count = 1): void {
    this.counts[name] = (this.counts[name] ?? 0) + count
  }

  merge(other: Tally): void {
    for (const [name, count] of Object.entries(other.counts)) this.add(name, count)
  }

  get total(): number {
    return Object.values(this.counts).reduce((sum, count) => sum + count, 0)
  }

  toString(): string {
    const parts = Object.entries(this.counts).toSorted(([, a], [, b]) => b - a)
    return `${this.total} (${parts.map(([name, count]) => `${name} ${count}`).join(", ")})`
  }
}
