export type {
  DashboardAccess,
  DashboardChartLibrary,
  DashboardPolicy,
  DashboardRedactor,
  DashboardRequestContext,
  DashboardSession,
  DashboardTab,
} from "../dashboard/options.ts"
export * from "../promise/dashboard.ts"
export * from "./dashboardHandler.ts"
export * as Dashboard from "../dashboard/layer.ts"
