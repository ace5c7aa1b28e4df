import { useEffect } from "react";
import { useUnread } from "../inbox/inboxQuery";
import logo from "../ui/logo.svg?raw";

function iconWith(count: number): string {
  const [text, size] = count > 9 ? ["9+", 15] : [count, 19];
  const badge =
    `<circle cx="21" cy="21" r="11" fill="#d92d35"/>` +
    `<text x="21" y="21" dy=".35em" text-anchor="middle" font-family="sans-serif" font-size="${size}" font-weight="700" fill="#fff">${text}</text>`;
  return `data:image/svg+xml,${encodeURIComponent(logo.replace("</svg>", `${badge}</svg>`))}`;
}

/** Puts the unread count on the tab's icon, which is all that a pinned or crowded tab shows. */
export function useTabIcon() {
  const unread = useUnread();
  useEffect(() => {
    const link = document.querySelector<HTMLLinkElement>("link[rel=icon]");
    if (!link || unread === 0) return;
    const plain = link.href;
    link.href = iconWith(unread);
    return () => {
      link.href = plain;
    };
  }, [unread]);
}
