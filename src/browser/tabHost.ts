export {
  connectTabClient,
  type ConnectTabClientOptions,
  type ObservedValues,
  type TabClient,
  type TabInvocation,
  type TabSubscriptionOptions,
} from "./tabs/connectTabClient.ts"
export { TabInvocationFailed, TabInvocationTimeout } from "./tabs/errors.ts"
export { type HostedRuntime, startTabHost, type TabHost, type TabHostOptions } from "./tabs/startTabHost.ts"
