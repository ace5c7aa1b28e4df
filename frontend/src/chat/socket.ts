import ReconnectingWebSocket from "partysocket/ws";
import type { Frame } from "../api/types";

const MOST_ATTEMPTS = 720;
const FIRST_PAUSE_MS = 400;
const LONGEST_PAUSE_MS = 5_000;
const HANDSHAKE_MS = 10_000;

export type Connection = "connecting" | "live" | "reconnecting" | "offline";

interface Listener {
  frame: (frame: Frame) => void;
  connection: (state: Connection) => void;
}

/** A conversation's socket. It reconnects by itself, and hands on each event after `after` once, in order. */
export class ThreadSocket {
  private socket: ReconnectingWebSocket;
  private reopening: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly conversationId: string,
    private after: number,
    private readonly listener: Listener,
  ) {
    this.socket = this.open();
  }

  /** Starts over. partysocket's own `reconnect` would sit out a pause that has begun, and otherwise never pauses. */
  reconnect(pauseMs = 0) {
    this.close();
    this.listener.connection("reconnecting");
    this.reopening = setTimeout(() => (this.socket = this.open()), pauseMs);
  }

  close() {
    clearTimeout(this.reopening);
    this.socket.onopen = this.socket.onmessage = this.socket.onclose = null;
    this.socket.close();
  }

  private url(): string {
    const origin = location.origin.replace(/^http/, "ws");
    return `${origin}/api/v1/conversations/${this.conversationId}/ws?after=${this.after}&plan_text=false`;
  }

  private open(): ReconnectingWebSocket {
    // The jitter keeps every open tab from returning at the same moment after a restart.
    const jitter = 0.5 + Math.random() / 2;
    const socket: ReconnectingWebSocket = new ReconnectingWebSocket(() => this.url(), null, {
      connectionTimeout: HANDSHAKE_MS,
      minReconnectionDelay: FIRST_PAUSE_MS * jitter,
      maxReconnectionDelay: LONGEST_PAUSE_MS * jitter,
      reconnectionDelayGrowFactor: 2,
      // With `maxRetries`, partysocket would give up without a sign.
      shouldReconnectOnClose: () => socket.retryCount + 1 < MOST_ATTEMPTS,
    });
    socket.onopen = () => this.listener.connection("live");
    socket.onmessage = ({ data }: MessageEvent<string>) => this.receive(JSON.parse(data) as Frame);
    socket.onclose = () => this.listener.connection(socket.shouldReconnect ? "reconnecting" : "offline");
    return socket;
  }

  private receive(frame: Frame) {
    if ("seq" in frame) {
      if (frame.seq <= this.after) return;
      if (frame.seq > this.after + 1) {
        this.reconnect(FIRST_PAUSE_MS);
        return;
      }
      this.after = frame.seq;
    }
    this.listener.frame(frame);
  }
}
