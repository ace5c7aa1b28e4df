import { useMe } from "../account/me";
import { useBrowserNotices } from "./useBrowserNotices";
import { useTabIcon } from "./useTabIcon";

/** Shows the inbox outside the page. As a component of its own, it spares the page a redraw at each change. */
export function InboxSignals() {
  useTabIcon();
  useBrowserNotices(useMe().user.id);
  return null;
}
