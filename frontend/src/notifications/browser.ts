// The browser's own notifications. Safari on a phone has no `Notification`, and Chrome there forbids making one.

import { storage } from "../app/storage";

const choiceOf = (userId: string) => `${userId}:browser-notifications`;

const UNABLE = "This browser cannot show notifications from a page. Add an ntfy target to get them on a phone.";

/** Whether the user has asked for them here, and the browser still agrees. */
export function isOn(userId: string): boolean {
  return storage.get(choiceOf(userId)) !== null && "Notification" in window && Notification.permission === "granted";
}

/** Gives null if the browser refuses. */
export function notify(title: string, options: NotificationOptions): Notification | null {
  try {
    return new Notification(title, options);
  } catch {
    return null;
  }
}

/** It throws a sentence for the user if they cannot be had. */
export async function turnOn(userId: string) {
  if (!isSecureContext) throw new Error("A browser notifies only for a page that is served over HTTPS.");
  if (!("Notification" in window)) throw new Error(UNABLE);
  if ((await Notification.requestPermission()) !== "granted") {
    throw new Error(
      "The browser did not allow notifications. Allow them in its settings for this site, then try again.",
    );
  }
  // Only an attempt tells whether they work.
  if (!notify("Notifications are on", { body: "New inbox items will appear like this." })) throw new Error(UNABLE);
  storage.set(choiceOf(userId), "on");
}

export function turnOff(userId: string) {
  storage.remove(choiceOf(userId));
}
