// A service worker that keeps the application's own files, so that the page also opens with no network.
addEventListener("install", (event) => event.waitUntil(keepFiles()))

async function keepFiles() {
  const [cache, list] = await Promise.all([caches.open("files"), fetch("/files")])
  await cache.addAll(await list.json())
}

addEventListener("fetch", (event) => {
  const { request } = event
  if (request.method === "GET")
    event.respondWith(fetch(request).catch(async () => (await caches.match(request)) ?? Response.error()))
})
