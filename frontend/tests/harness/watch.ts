import type { BrowserContext } from "@playwright/test";

/**
 * Collects what no page may ever do: throw, break its Content-Security-Policy, open a dialog from script, or ask
 * anything of a host but the loopback one. Such a request is stopped as well.
 */
export async function watchForMisconduct(context: BrowserContext): Promise<string[]> {
  const found: string[] = [];
  context.on("weberror", (error) => found.push(`uncaught: ${error.error().message}`));
  context.on("dialog", (dialog) => {
    found.push(`script dialog: ${dialog.message()}`);
    void dialog.dismiss();
  });
  context.on("console", (message) => {
    if (/Content.Security.Policy/i.test(message.text())) found.push(message.text());
  });
  await context.route(
    (url) => url.hostname !== "127.0.0.1",
    (route) => {
      found.push(`request to another site: ${route.request().url()}`);
      return route.abort();
    },
  );
  return found;
}
