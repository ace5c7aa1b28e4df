import type { Locator } from "@playwright/test";
import { createHash } from "node:crypto";
import { expect, test } from "../harness/fixtures";
import { HELD, PLAN, planning } from "../harness/sample";
import { onBothScreens } from "../harness/screens";
import { transcript } from "../harness/standins";
import { expectUsable } from "../harness/usable";

const PAGE = "<script>alert('served as a page')</script>\n";

const file = (name: string, content: Buffer | string) => ({ name, mimeType: "", buffer: Buffer.from(content) });

/** Pastes or drops a file, with the event that a browser would make. */
async function handOver(target: Locator, how: "paste" | "drop", name: string, content: Buffer | string) {
  await target.evaluate(
    (element, { how, name, bytes }) => {
      const data = new DataTransfer();
      data.items.add(new File([new Uint8Array(bytes)], name));
      const init = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
      element.dispatchEvent(how === "paste" ? new ClipboardEvent(how, init) : new DragEvent(how, init));
    },
    { how, name, bytes: [...Buffer.from(content)] },
  );
}

function expectDrawn(image: Locator) {
  return expect.poll(() => image.evaluate((element: HTMLImageElement) => element.naturalWidth)).toBeGreaterThan(0);
}

onBothScreens(() => {
  test("files are pasted, dropped and picked, outlast failures, and reach the model and the run", async ({
    page,
    chat,
    api,
    model,
    repo,
    hasTouch,
  }) => {
    const shot = await page.screenshot();
    const seen = [{ media_type: "image/png", sha256: createHash("sha256").update(shot).digest("hex") }];
    const toSend = page.getByRole("list", { name: "Files to send" }).getByRole("listitem");
    const words = `Fix what this shows in ${repo.name}`;
    const choose = async (...files: ReturnType<typeof file>[]) => {
      const [chooser] = await Promise.all([page.waitForEvent("filechooser"), chat.button("Attach files").click()]);
      await chooser.setFiles(files);
    };

    await test.step("what cannot be attached is named at once, and the rest outlives a reload", async () => {
      await chat.open(await api.newConversation());
      await chat.field.fill(words);
      await handOver(chat.field, "paste", "shot.png", shot);
      await expect(toSend).toHaveCount(1);
      await handOver(page.getByRole("heading", { level: 1 }), "drop", "page.html", PAGE);
      await expect(toSend).toHaveCount(2);
      const small = ["blank.txt", "a.txt", "b.txt", "c.txt"].map((name) =>
        file(name, name === "blank.txt" ? "\n" : name),
      );
      await choose(file("long.log", "x".repeat(100_001)), file("app.zip", "PK\0\0"), ...small);

      const alert = page.getByRole("alert");
      await expect(alert).toContainText("long.log is too large: a text file may have 100 kB.");
      await expect(alert).toContainText("app.zip is neither");
      await expect(alert).toContainText("c.txt was left out: a message takes 5 files.");
      await expect(page.getByRole("main")).toContainText("Up to 5 files: PNG, JPEG, GIF or WebP up to 3.5 MB");
      // Where there is no finger to scroll the row, it wraps.
      if (!hasTouch) await expect(toSend.last()).toBeInViewport({ ratio: 1 });
      await expectUsable(page, "picked files");
      for (const name of ["a.txt", "b.txt"]) await chat.button(`Remove: ${name}`).click();

      await page.reload();
      await expect(toSend).toHaveText([/shot.png/, /page.html/, /blank.txt/]);
      await expectDrawn(toSend.locator("img"));
    });

    await test.step("a message that the server refuses comes back whole", async () => {
      await chat.button("Send").click();
      await expect(chat.thread.getByRole("alert")).toContainText("This message was not sent. blank.txt is empty.");
      await expectUsable(page, "refused file");
      const withdrawals: number[] = [];
      page.on("response", (response) => {
        if (response.request().method() === "DELETE") withdrawals.push(response.status());
      });
      await chat.thread.getByRole("button", { name: "Edit" }).click();
      await expect.poll(() => withdrawals, "the two uploads give up their names").toEqual([204, 204]);
      await expect(chat.field).toHaveValue(words);
      await chat.button("Remove: blank.txt").click();
    });

    await test.step("an upload that is cut off goes on after a reload", async () => {
      await model.script("chat", planning(repo.link, { ...PLAN, summary: "Mend what `shot.png` shows." }));
      await page.route("**/attachments?name=page.html", (route) => route.abort());
      await chat.button("Send").click();
      await expect(chat.thread).toContainText("Not sent yet");
      const { id } = chat;
      await page.goto("about:blank");
      await page.unrouteAll();
      await chat.open(id);

      await expect(chat.plan()).toContainText("Waiting for you");
      await api.idle(id);
      expect(await api.userMessages(id)).toMatchObject([
        { attachments: [{ name: "shot.png" }, { name: "page.html" }] },
      ]);
      const request = await model.lastRequest();
      expect(request.messages.flatMap(({ images }) => images)).toMatchObject(seen);
      expect(transcript(request)).toContain("served as a page");
    });

    await test.step("the thread shows them, and a page only as text", async () => {
      const thumbnail = chat.ownMessages.getByRole("button", { name: "shot.png" });
      await thumbnail.scrollIntoViewIfNeeded();
      await expectDrawn(thumbnail.locator("img"));
      await expectUsable(page, "sent files");
      await thumbnail.click();
      await expectDrawn(page.getByRole("dialog").getByRole("img", { name: "shot.png" }));
      await expectUsable(page, "image");
      await chat.confirm("Close");

      await chat.ownMessages.getByRole("button", { name: "page.html" }).click();
      await expect(page.getByRole("dialog")).toContainText(PAGE);
      const link = await page.getByRole("link", { name: "Download" }).getAttribute("href");
      expect((await page.request.get(link ?? "")).headers()["content-type"]).toMatch(/^text\/plain/);
      await chat.confirm("Close");
    });

    await test.step("the run gets the one that the plan cites", async () => {
      await model.script("runner", [HELD]);
      await chat.button("Approve and start").click();
      await expect.poll(() => model.requests("runner")).toHaveLength(1);
      const request = await model.lastRequest("runner");
      expect(request.messages.flatMap(({ images }) => images)).toMatchObject(seen);
      expect(transcript(request)).not.toContain("served as a page");
      await api.cancelTasks();
      await model.release();
    });
  });

  test("a model without vision says so, before and after an image is sent alone", async ({
    page,
    signedIn: chat,
    model,
  }) => {
    await page.route("**/api/v1/me", async (route) => {
      const me = (await (await route.fetch()).json()) as object;
      await route.fulfill({ json: { ...me, vision: false } });
    });
    await chat.open();
    await handOver(chat.field, "paste", "shot.png", await page.screenshot());
    await expect(page.getByRole("main")).toContainText("This model cannot see images.");
    await expectUsable(page, "no vision");

    await model.withoutVision(async () => {
      await model.script("chat", [{ text: "What does it show?" }]);
      await chat.button("Send").click();
      await expect(chat.replies).toHaveText("What does it show?");
      await expect(chat.thread).toContainText("The model cannot see images");
    });
  });
});
