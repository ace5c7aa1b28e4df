// A page belongs to the first user that it sees. For anyone else it is loaded anew, which leaves nothing of the first
// one's in memory, and no request of theirs under way.

import { actAs, actingUser } from "../api/client";
import type { Me } from "../api/types";
import { storage, tabStorage } from "../app/storage";
import { dropContentsExcept } from "../attachments/contents";

const LAST_NAME = "last-user";
/** Set from signing in to signing out. A session that ends in any other way leaves it. */
const SIGNED_IN = "signed-in";
const REPLACED_NAME = "replaced-user";

const signOuts = new BroadcastChannel("planloop:sign-out");

/** Whom this window showed just before it was loaded for someone else. */
export const replacedName = tabStorage.get(REPLACED_NAME);
tabStorage.remove(REPLACED_NAME);

export const lastName = () => storage.get(LAST_NAME) ?? "";
export const wasSignedIn = () => storage.get(SIGNED_IN) !== null;

/** A reload, because Back could bring a page that was merely left to life again. */
function startOver() {
  history.replaceState(null, "", "/");
  location.reload();
}

/** Takes note of who is signed in. It never returns if that is not the page's user. `shown` is on the screen. */
export async function admit({ user }: Me, shown: Me | undefined) {
  storage.set(LAST_NAME, user.name);
  storage.set(SIGNED_IN, "yes");
  if ((actingUser() ?? user.id) === user.id) {
    actAs(user.id);
    return;
  }

  if (shown) {
    tabStorage.set(REPLACED_NAME, shown.user.name);
    startOver();
  } else {
    location.reload();
  }
  await new Promise(() => undefined);
}

async function dropDraftsAndStartOver(userId: string) {
  storage.close(`${userId}:`);
  // A file's content does not say whose it is, but each that is still wanted is named by a draft or a message.
  const others = storage.keys("").map(storage.get).join();
  await dropContentsExcept((key) => others.includes(key));
  storage.remove(SIGNED_IN);
  startOver();
}

/** Follows a sign-out: nothing that the user has typed or picked stays in this browser, in any of its windows. */
export async function leave(userId: string) {
  signOuts.postMessage(userId);
  await dropDraftsAndStartOver(userId);
}

signOuts.onmessage = ({ data: userId }: MessageEvent<string>) => {
  if (userId === actingUser()) void dropDraftsAndStartOver(userId);
};
