import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

interface Delivery {
  url: URL;
  headers: IncomingHttpHeaders;
  body: string;
}

/** Stands for a user's notification targets, on a loopback port. It answers 404 to the path `/gone`. */
export class Receiver {
  private readonly deliveries: Delivery[] = [];
  private readonly server = createServer((request, response) => {
    void text(request).then((body) => {
      const url = new URL(request.url ?? "", this.url);
      this.deliveries.push({ url, headers: request.headers, body });
      response.writeHead(url.pathname === "/gone" ? 404 : 200).end();
    });
  });

  get url(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  at(path: string): Delivery[] {
    return this.deliveries.filter(({ url }) => url.pathname === path);
  }

  async during(use: (receiver: this) => Promise<void>) {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    try {
      await use(this);
    } finally {
      this.server.close();
      this.server.closeAllConnections();
    }
  }
}
