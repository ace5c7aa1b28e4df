import { only } from "../harness/api";
import { expect, test } from "../harness/fixtures";

test("a general question is answered without planning", async ({ chat, api, model }) => {
  await chat.say("What is the capital of France?", { text: "Paris." });

  await expect(chat.replies).toHaveText(["Paris."]);
  await expect(chat.session).toBeHidden();
  expect(await api.toolsCalled(chat.id)).toEqual([]);
  expect(await api.sessions(chat.id)).toEqual([]);

  const sent = only(await model.requests("chat"));
  expect(sent.messages).toMatchObject([{ role: "user", text: "What is the capital of France?" }]);
  expect(sent.system, "the prompt tells the model to leave such questions alone").toMatch(/general question/i);
});
