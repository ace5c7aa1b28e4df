import type { Page } from "@playwright/test";

export interface Recording {
  notices: (EventTarget & { title: string; options?: NotificationOptions })[];
}

/** Puts a record in the place of the browser's notifications, which a headless one does not show. */
export async function recordNotices(page: Page) {
  await page.addInitScript(() => {
    const notices: Recording["notices"] = [];
    class Notification extends EventTarget {
      static permission = "granted";
      static requestPermission = () => Promise.resolve("granted");
      close = () => undefined;
      constructor(
        readonly title: string,
        readonly options?: NotificationOptions,
      ) {
        super();
        notices.push(this);
      }
    }
    Object.assign(window, { Notification, notices });
  });
}
