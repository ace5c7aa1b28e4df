import { once } from "node:events";
import { createServer, request, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream/promises";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

/** A reply that holds this word is streamed at a fast model's pace. */
export const PACED = "Slowly";
const WORDS_A_SECOND = 50;

async function* paced(answer: IncomingMessage) {
  const stream = await text(answer);
  if (!stream.includes(PACED)) {
    yield stream;
    return;
  }
  for (const event of stream.split(/(?<=\n\n)/)) {
    yield event;
    await sleep(1_000 / WORDS_A_SECOND);
  }
}

/** Stands before the scripted model, which answers all at once, for as long as `use` runs. */
export async function withPacer(model: string, use: (url: string) => Promise<void>) {
  const server = createServer((incoming, outgoing) => {
    const { method, headers, url: path } = incoming;
    const onward = request(model, { method, headers, path }, (answer) => {
      outgoing.writeHead(answer.statusCode ?? 502, answer.headers);
      // Stopping a turn hangs up.
      pipeline(paced(answer), outgoing).catch(() => outgoing.destroy());
    });
    pipeline(incoming, onward).catch(() => outgoing.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    await use(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  } finally {
    server.close();
    server.closeAllConnections();
  }
}
