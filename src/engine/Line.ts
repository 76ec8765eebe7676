/** Where a value stands in a `Line`. */
export class Place<A> {
  readonly value: A
  line: Line<A> | undefined
  previous: Place<A> | undefined
  next: Place<A> | undefined = undefined

  constructor(value: A, line: Line<A>, previous: Place<A> | undefined) {
    this.value = value
    this.line = line
    this.previous = previous
  }
}

/**
 * A queue that can be left from any place. A `Set` could do that too, but V8 chains each of its old tables to the next,
 * so one that every call passes through keeps finished calls alive until a full collection.
 */
export class Line<A> {
  size = 0
  private first: Place<A> | undefined = undefined
  private last: Place<A> | undefined = undefined

  get head(): A | undefined {
    return this.first?.value
  }

  join(value: A): Place<A> {
    const place = new Place(value, this, this.last)
    if (this.last) this.last.next = place
    else this.first = place
    this.size++
    return (this.last = place)
  }

  /** Says whether the place was still in this line. */
  leave(place: Place<A> | undefined): boolean {
    if (place?.line !== this) return false
    const { previous, next } = place
    if (previous) previous.next = next
    else this.first = next
    if (next) next.previous = previous
    else this.last = previous
    place.line = place.previous = place.next = undefined
    this.size--
    return true
  }

  take(): A | undefined {
    const { first } = this
    this.leave(first)
    return first?.value
  }

  /** The values from the head on, for as long as `isWanted` says so. */
  peekWhile(isWanted: (value: A) => boolean = () => true): Array<A> {
    const values: Array<A> = []
    for (let place = this.first; place && isWanted(place.value); place = place.next) values.push(place.value)
    return values
  }
}
