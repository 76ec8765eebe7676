import { isAhead } from "../protocol/fence.ts"
import { type ActorIdentity, identityKey, type InvalidationEnvelope, type Position } from "../protocol/frames.ts"

/** A part of a page that the server renders from an actor. */
export interface ComponentRegistration extends ActorIdentity {
  /** Names it on the page. Registering a target again replaces it. */
  readonly target: string
  readonly name: string
  readonly key?: string | number | undefined
  /** The observables that it depends on. */
  readonly observes: ReadonlyArray<string>
  /** Components of one actor and batch are refreshed by one request. Without a batch, it has its own. */
  readonly batch?: string | undefined
  /** For `apply` to act on. Default `"replace"`. */
  readonly strategy?: "replace" | "morph" | undefined
}

/** A registration, with its default filled in. */
export interface RegisteredComponent extends ComponentRegistration {
  readonly strategy: "replace" | "morph"
}

/** What to render. `signal` aborts when a newer revision takes over. */
export interface ComponentRefreshRequest extends ActorIdentity, Position {
  readonly batch: string | undefined
  readonly components: ReadonlyArray<RegisteredComponent>
  readonly signal: AbortSignal
}

/** One rendered target. */
export interface ComponentRefreshResult<Rendered = unknown> {
  readonly target: string
  readonly rendered: Rendered
}

/** What to put on the page. */
export interface ComponentApplication<Rendered = unknown> extends Position {
  readonly component: RegisteredComponent
  readonly rendered: Rendered
}

/** Options of a registry. */
export interface ComponentRegistryOptions<Rendered = unknown> {
  readonly refresh: (request: ComponentRefreshRequest) => PromiseLike<ReadonlyArray<ComponentRefreshResult<Rendered>>>
  readonly apply: (application: ComponentApplication<Rendered>) => void
  /** Hears what `refresh` and `apply` throw. Default `console.error`. */
  readonly onError?: ((error: unknown) => void) | undefined
}

interface Mounted {
  readonly component: RegisteredComponent
  applied?: Position
  /** Its last refresh failed, so the next frame of its actor refreshes it whatever changed. */
  isStale?: boolean
}

/** The newest refresh of one batch, before or after it has been sent. */
interface Refresh {
  readonly position: Position
  readonly mounted: Set<Mounted>
  controller?: AbortController
}

/** Refreshes the components whose observables changed. No target ever goes back to an older revision. */
export class SolidObjectsComponentRegistry<Rendered = unknown> {
  readonly #options: ComponentRegistryOptions<Rendered>
  readonly #targets = new Map<string, Mounted>()
  readonly #refreshes = new Map<string, Refresh>()

  constructor(options: ComponentRegistryOptions<Rendered>) {
    this.#options = options
  }

  /** Returns the function that unregisters. */
  register(registration: ComponentRegistration): () => void {
    const { target, observes, strategy = "replace" } = registration
    if (!target || !Array.isArray(observes) || !["replace", "morph"].includes(strategy))
      throw new TypeError('A component needs a target, an array "observes", and the strategy "replace" or "morph".')
    const mounted = { component: Object.freeze({ ...registration, strategy }) }
    this.#targets.set(target, mounted)
    return () => {
      if (this.#isMounted(mounted)) this.#targets.delete(target)
    }
  }

  /** Pass it what the client's `onInvalidation` hears. Frames of one tick share their requests. */
  invalidate(envelope: InvalidationEnvelope): void {
    const position = { instanceId: envelope.instanceId, revision: envelope.revision }
    const changed = [...Object.keys(envelope.observables), ...(envelope.invalidations ?? [])]
    const actor = identityKey(envelope)
    for (const mounted of this.#targets.values()) {
      const { component, applied, isStale } = mounted
      const isAffected = isStale || component.observes.some((name) => changed.includes(name))
      if (isAffected && identityKey(component) === actor && isAhead(position, applied))
        this.#enlist(JSON.stringify([actor, component.batch ?? [component.target]]), mounted, position)
    }
  }

  /** Aborts every request, and forgets every component. */
  close(): void {
    for (const { controller } of this.#refreshes.values()) controller?.abort()
    this.#refreshes.clear()
    this.#targets.clear()
  }

  #enlist(key: string, mounted: Mounted, position: Position): void {
    const earlier = this.#refreshes.get(key)
    const isNewer = isAhead(position, earlier?.position)
    if (earlier && !isNewer && (!earlier.controller || earlier.mounted.has(mounted)))
      return void earlier.mounted.add(mounted)
    earlier?.controller?.abort()
    // The components of an aborted request are still out of date, so the new one takes them over.
    const refresh = {
      position: isNewer ? position : earlier!.position,
      mounted: new Set(earlier?.mounted).add(mounted),
    }
    this.#refreshes.set(key, refresh)
    queueMicrotask(() => void this.#send(key, refresh))
  }

  async #send(key: string, refresh: Refresh): Promise<void> {
    if (this.#refreshes.get(key) !== refresh) return
    const { position } = refresh
    const { signal } = (refresh.controller = new AbortController())
    const mounted = [...refresh.mounted].filter((each) => this.#isMounted(each))
    const components = mounted.map(({ component }) => component)
    const { onError = console.error } = this.#options
    for (const each of mounted) each.isStale = false
    try {
      if (components.length === 0) return
      const { actorType, actorId, batch } = components[0]!
      const results = await this.#options.refresh({ actorType, actorId, ...position, batch, components, signal })
      for (const { target, rendered } of results) {
        const each = this.#targets.get(target)
        if (signal.aborted || !each || !refresh.mounted.has(each) || !isAhead(position, each.applied)) continue
        try {
          this.#options.apply({ component: each.component, rendered, ...position })
          each.applied = position
        } catch (error) {
          each.isStale = true
          onError(error)
        }
      }
    } catch (error) {
      if (signal.aborted) return
      for (const each of mounted) each.isStale = true
      onError(error)
    } finally {
      if (this.#refreshes.get(key) === refresh) this.#refreshes.delete(key)
    }
  }

  #isMounted(mounted: Mounted): boolean {
    return this.#targets.get(mounted.component.target) === mounted
  }
}
