import * as Context from "effect/Context"

/**
 * Whether loops also poll between wake-ups and due times. Only the test layer turns it off: there nothing else can
 * write to the database, and thirty days should not cost millions of empty passes.
 */
export const Polling = Context.Reference<boolean>("solid-objects/Polling", { defaultValue: () => true })
