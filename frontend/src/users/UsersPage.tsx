import "./users.css";
import { useInfiniteQuery } from "@tanstack/react-query";
import { ScrollText } from "lucide-react";
import { Link } from "wouter";
import { paged, POLL_MS } from "../api/cache";
import { body, http } from "../api/client";
import { useWide } from "../app/useWide";
import { Loaded, ShowMore } from "../ui/Loaded";
import { Page, Section } from "../ui/Page";
import { EachSubject } from "../ui/Subject";
import { InviteForm } from "./InviteForm";
import { UserRow } from "./UserRow";

export default function UsersPage() {
  const users = useInfiniteQuery({
    queryKey: ["admin", "users"],
    queryFn: ({ pageParam: cursor }) => body(http.GET("/api/v1/admin/users", { params: { query: { cursor } } })),
    ...paged,
    select: ({ pages }) => pages.flatMap((page) => page.items),
    refetchInterval: POLL_MS.calm,
  });
  // The tab bar has no room for it.
  const audit = !useWide() && (
    <Link href="/audit" className="button">
      <ScrollText />
      Audit
    </Link>
  );
  return (
    <Page title="Users" actions={audit}>
      <Section title="Invite by link">
        <InviteForm />
      </Section>
      <Section title="Everyone">
        <Loaded query={users}>
          {(items) => (
            <ul className="card list">
              <EachSubject items={items} nameOf={(user) => user.name}>
                {(user) => <UserRow user={user} />}
              </EachSubject>
            </ul>
          )}
        </Loaded>
        <ShowMore query={users} />
      </Section>
    </Page>
  );
}
