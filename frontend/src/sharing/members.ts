import { useQuery } from "@tanstack/react-query";
import { POLL_MS, refresh } from "../api/cache";
import { body, byId, http } from "../api/client";
import type { MemberRole } from "../api/types";

const ROUTE = "/api/v1/conversations/{id}/members/{user}";

export const MEMBER_ROLES: { value: MemberRole; label: string }[] = [
  { value: "reviewer", label: "Reviewer" },
  { value: "viewer", label: "Viewer" },
];

export function useMembers(id: string) {
  return useQuery({
    queryKey: ["conversations", id, "members"],
    queryFn: async () => (await body(http.GET("/api/v1/conversations/{id}/members", byId(id)))).items,
    refetchInterval: POLL_MS.calm,
  });
}

/** `user` is an id or a name. */
export async function setMember(id: string, user: string, role: MemberRole) {
  await body(http.PUT(ROUTE, { params: { path: { id, user } }, body: { role } }));
  await refresh("conversations");
}

export async function removeMember(id: string, user: string) {
  await body(http.DELETE(ROUTE, { params: { path: { id, user } } }));
}
