import { expect, test } from "../harness/fixtures";
import { transcript } from "../harness/standins";

test("after approval the model's history is summarised, and the user still sees it all", async ({
  page,
  planned: chat,
  api,
  model,
  repo,
}) => {
  const questions = ["Where is the cookie parsed?", "Does a session ever expire?", "What about signing out?"];
  for (const question of questions) await chat.say(question, { text: `An answer to: ${question}` });
  const before = await model.lastRequest();
  const summary = "The user approved a plan for cookie sessions.";
  await model.script("summary", [{ text: summary }], repo.name);

  await chat.approveInWords();

  const { first_seq, last_seq } = await api.session(chat.id);
  const tracked = (await api.userMessages(chat.id)).filter(({ seq }) => seq >= first_seq && seq <= (last_seq ?? 0));
  expect(tracked.map(({ text }) => text)).toEqual(expect.arrayContaining(questions));
  await expect(chat.thread).toContainText(/summari[sz]ed/i);
  const summarised = (await model.requests("summary")).map(transcript).join("\n");
  for (const question of questions) expect(summarised).toContain(question);

  await chat.say("What did we decide?", { text: "Cookie sessions." });

  const after = await model.lastRequest();
  expect(after.system + transcript(after)).toContain(summary);
  expect(transcript(after)).not.toContain("Where is the cookie parsed?");
  expect(after.messages.length).toBeLessThan(before.messages.length);
  await page.reload();
  await expect(chat.ownMessages).toContainText(questions);
});
