import { keepPreviousData, queryOptions, useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { paged, POLL_MS } from "../api/cache";
import { body, byId, http, WITHOUT_PLAN } from "../api/client";
import type { Task, TaskStatus } from "../api/types";
import { isRunning } from "./standing";

function isLive(task: Task): boolean {
  const { status, checks, activity, waiting, branch_action } = task;
  if (activity || waiting || branch_action || isRunning(task)) return true;
  return status === "under_review" && (checks ?? "pending") === "pending";
}

function pace(tasks: Task[]): number {
  return tasks.some(isLive) ? POLL_MS.live : POLL_MS.calm;
}

interface TaskFilter {
  q?: string;
  repo?: string;
  status?: TaskStatus;
  needs_me?: boolean;
  conversation_id?: string;
}

export function useTasks(filter: TaskFilter) {
  return useInfiniteQuery({
    queryKey: ["tasks", "list", filter],
    queryFn: ({ pageParam: cursor }) =>
      body(http.GET("/api/v1/tasks", { params: { query: { ...filter, cursor, ...WITHOUT_PLAN } } })),
    ...paged,
    select: ({ pages }): Task[] => pages.flatMap((page) => page.items),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => pace(state.data?.pages.flatMap((page) => page.items) ?? []),
  });
}

export function taskQuery(id: string) {
  return queryOptions({
    queryKey: ["tasks", id],
    queryFn: (): Promise<Task> =>
      body(http.GET("/api/v1/tasks/{id}", { params: { path: { id }, query: WITHOUT_PLAN } })),
  });
}

export function useTask(id: string) {
  return useQuery({
    ...taskQuery(id),
    refetchInterval: ({ state }) => pace(state.data ? [state.data] : []),
  });
}

export function progressQuery(task: Task) {
  return queryOptions({
    // With the task's time in the key, the last change of a run is fetched although polling has slowed by then.
    queryKey: ["tasks", task.id, "progress", task.updated_at],
    queryFn: () => body(http.GET("/api/v1/tasks/{id}/progress", byId(task.id))),
  });
}

export function useProgress(task: Task) {
  return useQuery({ ...progressQuery(task), placeholderData: keepPreviousData, refetchInterval: pace([task]) });
}
