// Imported for its effect. The build puts it first in every Node entry point, ahead of what an old Node would trip over.
const version = globalThis.process?.versions?.node

// Node has had a `navigator` since 21. Other hosts name themselves there, whatever version of Node they imitate.
if (Number.parseInt(version) < 24 && (globalThis.navigator?.userAgent.startsWith("Node.js") ?? true)) {
  const error = new Error(`solid-objects needs Node.js 24 or newer, and this is v${version}.`)
  // Where it was thrown says nothing more.
  error.stack = `Error: ${error.message}`
  throw error
}
