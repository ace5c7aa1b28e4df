import type { ComponentProps } from "react";

function isWebUrl(url: string | null | undefined): url is string {
  return /^https?:\/\//i.test(url ?? "");
}

/** A link that opens in a new tab. With anything but a web address, its text stays text. */
export function ExternalLink({ href, ...rest }: Omit<ComponentProps<"a">, "href"> & { href?: string | null }) {
  return isWebUrl(href) ? <a {...rest} href={href} target="_blank" rel="noreferrer" /> : <span>{rest.children}</span>;
}
