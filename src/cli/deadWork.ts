/** A list that continues from its last id, in the shape of a page. */
export const asPage =
  (limit: number) =>
  <A extends { readonly id: string }>(items: ReadonlyArray<A>) => ({
    items,
    nextCursor: items.length === limit ? items.at(-1)!.id : undefined,
  })
