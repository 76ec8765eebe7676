import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { json } from "node:stream/consumers"

/** An OTLP collector on loopback that keeps what it is sent. */
export async function startCollector() {
  const requests: Array<{ path?: string; headers: object; body: any }> = []
  const server = createServer(async (request, response) => {
    requests.push({ path: request.url, headers: request.headers, body: await json(request) })
    response.end("{}")
  }).listen(0, "127.0.0.1")
  await once(server, "listening")
  const sentTo = (path: string) => requests.filter((request) => request.path === path).map(({ body }) => body)
  const serviceOf = (resource) => resource.attributes.find(({ key }) => key === "service.name").value.stringValue
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    spans: () =>
      sentTo("/v1/traces")
        .flatMap((body) => body.resourceSpans)
        .flatMap(({ resource, scopeSpans }) =>
          scopeSpans.flatMap(({ spans }) => spans.map((span) => ({ ...span, service: serviceOf(resource) }))),
        ),
    metrics: () => sentTo("/v1/metrics").at(-1).resourceMetrics[0].scopeMetrics[0].metrics,
    close: () => server[Symbol.asyncDispose](),
  }
}
