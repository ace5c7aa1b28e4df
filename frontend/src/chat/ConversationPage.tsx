import { useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { cache, POLL_MS } from "../api/cache";
import { body, byId, http } from "../api/client";
import { useShutOut } from "../api/useShutOut";
import { keptPlace, placeKey } from "../app/scrollPlaces";
import { preloadMarkdown } from "../text/Markdown";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Chat } from "./Chat";
import { ShutOut } from "./ShutOut";
import { openingEvents } from "./useThread";

export function ConversationPage({ id }: { id: string }) {
  const query = {
    queryKey: ["conversations", id],
    queryFn: () => body(http.GET("/api/v1/conversations/{id}", byId(id))),
  };
  const conversation = useQuery({
    ...query,
    refetchInterval: ({ state }) => (state.data?.busy ? POLL_MS.live : POLL_MS.calm),
  });
  const refusal = useShutOut(conversation);
  // Fetched once for each visit: from then on the socket keeps the thread current.
  const opening = useQuery({
    queryKey: ["opening", id],
    queryFn: async () => openingEvents(await cache.query(query), keptPlace(placeKey("thread"))?.row?.seq),
    enabled: !refusal,
    staleTime: Infinity,
    gcTime: 0,
    refetchInterval: ({ state }) => state.status === "error" && POLL_MS.calm,
  });
  useEffect(preloadMarkdown, []);

  if (refusal) return <ShutOut id={id} refusal={refusal} retry={conversation.refetch} />;
  if (conversation.data && opening.data) return <Chat conversation={conversation.data} opening={opening.data} />;
  return (
    <Page title={conversation.data?.title ?? "Conversation"}>
      <Loaded query={opening}>{() => null}</Loaded>
    </Page>
  );
}
