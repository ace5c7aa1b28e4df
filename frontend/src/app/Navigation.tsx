import {
  Activity,
  ChartColumn,
  CircleUser,
  Inbox,
  ListChecks,
  MessagesSquare,
  ScrollText,
  SquarePen,
  Users,
  Wrench,
} from "lucide-react";
import type { LucideIcon } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { useMe } from "../account/me";
import { ConversationList } from "../conversations/ConversationList";
import { useInbox } from "../inbox/inboxQuery";
import logo from "../ui/logo.svg";

interface Place {
  href: string;
  label: string;
  icon: LucideIcon;
  badge?: number;
  /** Another path that counts as being here. */
  also?: string;
}

function NavLink({ href, label, icon: Icon, badge = 0, also }: Place) {
  const [path] = useLocation();
  const here = path === href || path === also || path.startsWith(`${href}/`);
  return (
    <Link href={href} className="nav-link" aria-current={here ? "page" : undefined}>
      <Icon />
      <span className="truncate">{label}</span>
      {badge > 0 && (
        <span className="nav-count">
          {badge}
          <span className="visually-hidden"> unread</span>
        </span>
      )}
    </Link>
  );
}

/** The tab bar is `narrow`, and reaches the audit trail by way of the users. */
function Places({ narrow }: { narrow?: boolean }) {
  const { user } = useMe();
  const unread = useInbox({ poll: true }).data?.unread;
  return (
    <>
      <NavLink href="/inbox" label="Inbox" icon={Inbox} badge={unread} />
      <NavLink href="/tasks" label="Tasks" icon={ListChecks} />
      <NavLink href="/outcomes" label="Outcomes" icon={ChartColumn} />
      {user.role === "admin" && (
        <>
          <NavLink href="/queues" label="Queues" icon={Activity} />
          <NavLink href="/users" also={narrow ? "/audit" : undefined} label="Users" icon={Users} />
          {!narrow && <NavLink href="/audit" label="Audit" icon={ScrollText} />}
          <NavLink href="/setup" label="Set-up" icon={Wrench} />
        </>
      )}
    </>
  );
}

export function Sidebar() {
  const [search, setSearch] = useState("");
  const { user } = useMe();
  return (
    <aside className="sidebar" aria-label="Sidebar">
      <div className="brand">
        <img src={logo} alt="" width={22} height={22} />
        planloop
      </div>
      <nav aria-label="Main">
        <NavLink href="/" label="New conversation" icon={SquarePen} />
        <Places />
      </nav>
      <ConversationList text={search} onChange={setSearch} placeholder="Chats, plans, repos" />
      <NavLink href="/account" label={user.name} icon={CircleUser} />
    </aside>
  );
}

export function TabBar() {
  return (
    <nav className="tab-bar" aria-label="Main">
      <NavLink href="/conversations" also="/" label="Chats" icon={MessagesSquare} />
      <Places narrow />
      <NavLink href="/account" label="Account" icon={CircleUser} />
    </nav>
  );
}
