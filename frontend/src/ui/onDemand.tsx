import { useQuery } from "@tanstack/react-query";
import type { ComponentType } from "react";
import { Loading } from "./Loaded";

/**
 * Like `lazy`, for a page or a tab that people wait for. React holds a lazy component back until 300 ms after its
 * fallback was shown, and its requests with it.
 */
export function onDemand<Props extends object>(name: string, load: () => Promise<{ default: ComponentType<Props> }>) {
  return function OnDemand(props: Props) {
    const { data: module } = useQuery({
      queryKey: ["script", name],
      queryFn: load,
      staleTime: Infinity,
      gcTime: Infinity,
      retry: false,
      throwOnError: true,
    });
    return module ? <module.default {...props} /> : <Loading />;
  };
}
