// The order matters: Edge also says that it is Chrome, Chrome that it is Safari, and Android that it is Linux.
const BROWSERS = { Edge: /Edg/, Opera: /OPR/, Firefox: /Firefox|FxiOS/, Chrome: /Chrome|CriOS/, Safari: /Safari/ };
const SYSTEMS = { Android: /Android/, iOS: /iPhone|iPad/, Windows: /Windows/, macOS: /Mac OS/, Linux: /Linux/ };

function first(marks: Record<string, RegExp>, text: string): string | undefined {
  return Object.entries(marks).find(([, mark]) => mark.test(text))?.[0];
}

/** A User-Agent as "Firefox on Linux". */
export function browserName(client: string): string {
  const browser = first(BROWSERS, client);
  const system = first(SYSTEMS, client);
  if (!browser) return client.split(" ")[0] || "A browser";
  return system ? `${browser} on ${system}` : browser;
}
