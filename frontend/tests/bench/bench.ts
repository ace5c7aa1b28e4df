// Prints how fast the web app is on its largest pages. It asserts no time: see docs/performance.md.

import { size } from "../../src/text/format";
import { signIn, test as usual } from "../harness/fixtures";
import { Server, settingsFor } from "../harness/server";
import { withPacer } from "./pacer";
import { conversationRows, diffRow, HEADING, logRow } from "./scenes";
import { bigTask, CHANGED_FILES, keepRunning, lengthen, modules } from "./seed";

const test = usual.extend({
  server: [
    ({ standins }, use) =>
      withPacer(standins, (pacer) => {
        // A short history keeps hundreds of turns quick to make.
        const settings = { ...settingsFor(standins), ANTHROPIC_BASE_URL: pacer, PLANLOOP_CONTEXT_TOKENS: "40000" };
        return new Server(settings).during(use);
      }),
    { scope: "worker", timeout: 120_000 },
  ],
});

test("a long conversation, log and diff", async ({ browser, server, standins, api, model, newRepo, seedPlan }) => {
  const newPage = async () => {
    const context = await browser.newContext();
    await signIn(context, server, api.token);
    return context.newPage();
  };

  const conversation = await seedPlan();
  const events = await lengthen(api, standins, conversation);
  const name = `A conversation of ${events.toLocaleString("en-US")} events`;
  const rows = await conversationRows(newPage, api, model, conversation, name);

  const repo = await newRepo();
  await repo.push("main", modules());
  const task = await bigTask(api, model, await seedPlan(repo));
  await keepRunning(api, model, task.id);
  rows.push(await logRow(newPage, task.id, `A growing log of ${size(task.logBytes)}, from ${task.runs} runs`));
  rows.push(await diffRow(newPage, task.id, `A diff of ${CHANGED_FILES} files, ${size(task.diffBytes)}`));

  console.log(["", `Chromium ${browser.version()}`, "", ...HEADING, ...rows, ""].join("\n"));
});
