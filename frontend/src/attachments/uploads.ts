import { body, fetchWithin, http } from "../api/client";
import { contentOf } from "./contents";
import type { Picked } from "./picked";

/** Enough for the largest image on a poor mobile connection. */
const UPLOAD_MS = 300_000;

/** Gives the attachment's id. */
export async function upload(conversationId: string, { key, name }: Picked): Promise<string> {
  const content = await contentOf(key);
  if (!content) throw new Error(`This browser no longer has \`${name}\`. Remove it, and attach it again.`);
  const request = http.POST("/api/v1/conversations/{id}/attachments", {
    params: { path: { id: conversationId }, query: { name } },
    headers: { "content-type": "application/octet-stream" },
    // The description has no type for bytes as they are.
    body: content as never,
    bodySerializer: (bytes) => bytes,
    fetch: fetchWithin(UPLOAD_MS),
  });
  return (await body(request)).id;
}

/** Frees the name and the room of an upload that will not be sent. One that stays goes with its conversation. */
export function withdraw(id: string, attachment: string) {
  const params = { path: { id, attachment } };
  http.DELETE("/api/v1/conversations/{id}/attachments/{attachment}", { params }).catch(() => undefined);
}

export function attachmentUrl(conversationId: string, attachmentId: string): string {
  return `/api/v1/conversations/${conversationId}/attachments/${attachmentId}`;
}
