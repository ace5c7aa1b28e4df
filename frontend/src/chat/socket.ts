import type { Frame } from "../api/types";

const MOST_ATTEMPTS = 720;
const LONGEST_PAUSE_MS = 5_000;
const HANDSHAKE_MS = 10_000;

export type Connection = "connecting" | "live" | "reconnecting" | "offline";

interface Listener {
  frame: (frame: Frame) => void;
  connection: (state: Connection) => void;
}

/** A conversation's socket. It reconnects by itself, and hands on each event after `after` once, in order. */
export class ThreadSocket {
  private socket: WebSocket | undefined;
  private timer: ReturnType<typeof setTimeout> | undefined;
  private failures = 0;

  constructor(
    private readonly conversationId: string,
    private after: number,
    private readonly listener: Listener,
  ) {
    this.open();
  }

  reconnect() {
    this.failures = 0;
    this.listener.connection("reconnecting");
    this.open();
  }

  close() {
    clearTimeout(this.timer);
    if (!this.socket) return;
    this.socket.onopen = this.socket.onmessage = this.socket.onclose = null;
    this.socket.close();
  }

  private open() {
    this.close();
    const origin = location.origin.replace(/^http/, "ws");
    const socket = new WebSocket(`${origin}/api/v1/conversations/${this.conversationId}/ws?after=${this.after}`);
    this.socket = socket;
    this.timer = setTimeout(() => this.dropped(), HANDSHAKE_MS);
    socket.onopen = () => {
      clearTimeout(this.timer);
      this.failures = 0;
      this.listener.connection("live");
    };
    socket.onmessage = ({ data }: MessageEvent<string>) => this.receive(JSON.parse(data) as Frame);
    socket.onclose = () => this.dropped();
  }

  private receive(frame: Frame) {
    if ("seq" in frame) {
      if (frame.seq <= this.after) return;
      if (frame.seq > this.after + 1) {
        this.dropped();
        return;
      }
      this.after = frame.seq;
    }
    this.listener.frame(frame);
  }

  private dropped() {
    this.close();
    const again = ++this.failures < MOST_ATTEMPTS;
    this.listener.connection(again ? "reconnecting" : "offline");
    // The jitter keeps every open tab from returning at the same moment after a restart.
    const pause = Math.min(200 * 2 ** this.failures, LONGEST_PAUSE_MS) * (0.5 + Math.random() / 2);
    if (again) this.timer = setTimeout(() => this.open(), pause);
  }
}
