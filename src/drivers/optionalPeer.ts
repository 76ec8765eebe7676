import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { UnsupportedCapability } from "../domain/errors.ts"

/** Loads an optional peer dependency. If it is not installed, the error names the command that installs it. */
export const loadPeer = <Module>(
  name: string,
  load: () => Promise<Module>,
): Effect.Effect<Module, UnsupportedCapability> =>
  Effect.tryPromise({
    try: load,
    catch: (cause) =>
      new UnsupportedCapability(
        Predicate.hasProperty(cause, "code") && cause.code === "ERR_MODULE_NOT_FOUND"
          ? `The package ${name} is not installed. Run: npm install ${name}`
          : `The package ${name} could not be loaded. Reinstall it with: npm install ${name}`,
        { cause },
      ),
  })
