import { useRef, type ReactNode } from "react";
import { useUnread } from "../inbox/inboxQuery";
import { useKeptScroll } from "./useKeptScroll";

export function TabTitle({ text }: { text: string }) {
  const unread = useUnread();
  return <title>{`${unread > 0 ? `(${unread}) ` : ""}${text} · planloop`}</title>;
}

interface Props {
  title: string;
  actions?: ReactNode;
  children?: ReactNode;
}

export function PageHeader({ title, actions, children }: Props) {
  return (
    <header className="page-header">
      <TabTitle text={title} />
      <h1 className="clamp">{title}</h1>
      {children}
      <div className="row ">{actions}</div>
    </header>
  );
}

export function Page({ title, actions, children }: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  useKeptScroll("page", scroller);
  return (
    <>
      <PageHeader title={title} actions={actions} />
      {/* Focusable, so that a page without controls can be scrolled from the keyboard. */}
      <div className="page-scroll" ref={scroller} tabIndex={0}>
        <div className="page-body">{children}</div>
      </div>
    </>
  );
}

export function Section({ title, actions, children }: Props) {
  return (
    <section className="section" aria-label={title}>
      <div className="row spread">
        <h2>{title}</h2>
        {actions}
      </div>
      {children}
    </section>
  );
}
