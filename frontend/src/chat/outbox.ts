// Messages wait here, and in the browser's storage, until the server has them. Each keeps its `client_id` through
// every attempt, so the server stores it once however often it is sent.

import { create } from "zustand";
import { recheckAccess, refresh } from "../api/cache";
import { body, byId, hasStatus, http, isSessionOver, isTransient } from "../api/client";
import { newClientId } from "../api/clientId";
import { storage } from "../app/storage";
import { dropContents } from "../attachments/contents";
import type { Picked } from "../attachments/picked";
import { upload, withdraw } from "../attachments/uploads";

const MOST_ATTEMPTS = 720;
const LONGEST_PAUSE_MS = 5_000;

export interface Outgoing {
  clientId: string;
  /** Null for a first message, until the server has taken it. */
  conversationId: string | null;
  /** The conversation that was created for a first message, and is still empty. */
  opened?: string;
  text: string;
  /** Missing from what an earlier release stored. */
  files?: Picked[];
  /** The attachment that each file has become, by its key. */
  uploads?: Record<string, string>;
  seenSeq: number;
  writtenAt: number;
  /** `delivered` lasts until the thread shows the stored message; `refused` until the user decides. */
  state: "sending" | "waiting" | "delivered" | "refused";
  error?: string;
}

export const useOutbox = create<{ messages: Outgoing[] }>(() => ({ messages: [] }));

/** The start of the signed-in user's storage keys. A key for each message keeps tabs from overwriting each other. */
let prefix: string | null = null;
let draining = false;
let failures = 0;
let timer: ReturnType<typeof setTimeout> | undefined;

const all = () => useOutbox.getState().messages;

function persist(message: Outgoing) {
  if (!prefix) return;
  if (message.state === "delivered") storage.remove(prefix + message.clientId);
  else storage.set(prefix + message.clientId, JSON.stringify(message));
}

function stored(key: string): Outgoing | null {
  try {
    return JSON.parse(storage.get(key) ?? "null") as Outgoing | null;
  } catch {
    return null;
  }
}

function update(matches: (message: Outgoing) => boolean, change: Partial<Outgoing>) {
  const messages = all().map((message) => {
    if (!matches(message)) return message;
    const changed = { ...message, ...change };
    persist(changed);
    return changed;
  });
  useOutbox.setState({ messages });
}

const withId = (clientId: string) => (message: Outgoing) => message.clientId === clientId;
const unsent = ({ state }: Outgoing) => state === "sending" || state === "waiting";

export const opensConversation = (message: Outgoing) => message.conversationId === null && unsent(message);

/** Another tab that holds the same message gets the same conversation. */
async function openConversation({ clientId }: Outgoing): Promise<string> {
  const { id } = await body(http.POST("/api/v1/conversations", { body: { client_id: clientId } }));
  update(withId(clientId), { opened: id });
  return id;
}

/** Deletes the conversation that was opened for a refused message. If that fails, the next attempt uses it again. */
async function closeConversation(clientId: string) {
  const opened = all().find(withId(clientId))?.opened;
  if (!opened) return;
  try {
    const { last_seq } = await body(http.GET("/api/v1/conversations/{id}", byId(opened)));
    if (last_seq > 0) return;
    await body(http.DELETE("/api/v1/conversations/{id}", byId(opened)));
  } catch (error) {
    if (!hasStatus(error, 404)) return;
  }
  update(withId(clientId), { opened: undefined, uploads: {} });
  void refresh("conversations");
}

/** Gives the ids of a message's attachments. A file that an earlier attempt uploaded is not uploaded again. */
async function uploadFiles(conversationId: string, { clientId, files = [], uploads = {} }: Outgoing) {
  const ids: string[] = [];
  for (const file of files) {
    const id = uploads[file.key] ?? (await upload(conversationId, file));
    uploads = { ...uploads, [file.key]: id };
    update(withId(clientId), { uploads });
    ids.push(id);
  }
  return ids;
}

async function deliver(message: Outgoing) {
  const id = message.conversationId ?? message.opened ?? (await openConversation(message));
  const { text, clientId: client_id, seenSeq: seen_seq } = message;
  const attachments = await uploadFiles(id, message);
  const sent = { text, client_id, seen_seq, attachments };
  await body(http.POST("/api/v1/conversations/{id}/messages", { ...byId(id), body: sent }));
  // Whatever was written while a first message waited belongs to its conversation.
  if (!message.conversationId) update(opensConversation, { conversationId: id });
  update(withId(client_id), { state: "delivered" });
  dropContents(message.files ?? []);
  void refresh("conversations");
}

async function refuse({ clientId }: Outgoing, error: unknown) {
  await closeConversation(clientId);
  // With its conversation gone, the page for a new one is the only place left to show it.
  if (hasStatus(error, 404)) update(withId(clientId), { conversationId: null, uploads: {} });
  update(withId(clientId), { state: "refused", error: (error as Error).message });
}

/** Sends what waits, oldest first. */
export function flush() {
  const message = all().find(unsent);
  if (draining || !message) return;
  clearTimeout(timer);
  draining = true;
  const settle = (pauseMs: number) => {
    draining = false;
    timer = setTimeout(flush, pauseMs);
  };
  deliver(message).then(
    () => {
      failures = 0;
      settle(0);
    },
    async (error: unknown) => {
      recheckAccess(error);
      if ((isTransient(error) || isSessionOver(error)) && ++failures < MOST_ATTEMPTS) {
        update((other) => other.state === "sending", { state: "waiting" });
        settle(Math.max(Math.min(250 * 2 ** failures, LONGEST_PAUSE_MS), isTransient(error) ? error.retryAfterMs : 0));
      } else {
        failures = 0;
        await refuse(message, error);
        settle(0);
      }
    },
  );
}

/** Takes up the user's unsent messages. Returns the function that puts them away again. */
export function openOutbox(userId: string): () => void {
  prefix = `${userId}:outbox:`;
  const messages = storage.keys(prefix).flatMap((key) => stored(key) ?? []);
  useOutbox.setState({ messages: messages.sort((a, b) => a.writtenAt - b.writtenAt) });
  flush();
  return () => {
    prefix = null;
    useOutbox.setState({ messages: [] });
  };
}

export function send(conversationId: string | null, text: string, files: Picked[], seenSeq: number) {
  const state = failures > 0 ? "waiting" : "sending";
  const message: Outgoing = {
    clientId: newClientId(),
    conversationId,
    text,
    files,
    seenSeq,
    writtenAt: Date.now(),
    state,
  };
  persist(message);
  useOutbox.setState({ messages: [...all(), message] });
  flush();
}

export function resend(clientId: string) {
  update(withId(clientId), { state: "sending" });
  flush();
}

/** For a message that the thread holds. */
export function forget({ clientId, files = [] }: Outgoing) {
  remove(clientId);
  dropContents(files);
}

/** For a message that goes back to the composer. The contents of its files are kept. */
export function takeBack({ clientId, conversationId, uploads = {} }: Outgoing) {
  void closeConversation(clientId);
  remove(clientId);
  if (conversationId) for (const id of Object.values(uploads)) withdraw(conversationId, id);
}

function remove(clientId: string) {
  if (prefix) storage.remove(prefix + clientId);
  useOutbox.setState({ messages: all().filter((message) => message.clientId !== clientId) });
}
