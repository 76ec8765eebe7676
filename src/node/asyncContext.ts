import { AsyncLocalStorage } from "node:async_hooks"
import { type Ambient, useContextStore } from "../promise/ambient.ts"

// Imported for its effect by every Node entry point of the Promise API.
useContextStore(new AsyncLocalStorage<Ambient>())
