import { useQuery } from "@tanstack/react-query";
import { MessageSquareOff } from "lucide-react";
import { useEffect } from "react";
import { Link } from "wouter";
import { cache, POLL_MS } from "../api/cache";
import { body, byId, hasStatus, http } from "../api/client";
import { preloadMarkdown } from "../text/Markdown";
import { Empty } from "../ui/Empty";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Chat } from "./Chat";
import { eventsBefore } from "./useThread";

export function ConversationPage({ id }: { id: string }) {
  const query = {
    queryKey: ["conversations", id],
    queryFn: () => body(http.GET("/api/v1/conversations/{id}", byId(id))),
  };
  const conversation = useQuery({
    ...query,
    refetchInterval: ({ state }) => (state.data?.busy ? POLL_MS.live : POLL_MS.calm),
  });
  // Fetched once for each visit: from then on the socket keeps the thread current.
  const opening = useQuery({
    queryKey: ["opening", id],
    queryFn: async () => eventsBefore(id, (await cache.query(query)).last_seq + 1),
    staleTime: Infinity,
    gcTime: 0,
    refetchInterval: ({ state }) => state.status === "error" && POLL_MS.calm,
  });
  useEffect(preloadMarkdown, []);

  if (hasStatus(conversation.error, 404)) {
    return (
      <Page title="Not found">
        <Empty icon={MessageSquareOff} title="There is no such conversation">
          It was deleted, or belongs to someone else. <Link href="/">Start a new one</Link>.
        </Empty>
      </Page>
    );
  }
  if (conversation.data && opening.data) return <Chat conversation={conversation.data} opening={opening.data} />;
  return (
    <Page title={conversation.data?.title ?? "Conversation"}>
      <Loaded query={opening}>{() => null}</Loaded>
    </Page>
  );
}
