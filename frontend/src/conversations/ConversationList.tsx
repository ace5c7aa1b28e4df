import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { Search, Users } from "lucide-react";
import { useEffect, useRef, type Ref } from "react";
import { Link, useLocation } from "wouter";
import { paged, POLL_MS } from "../api/cache";
import { body, http } from "../api/client";
import { Spinner } from "../ui/Button";
import { Loaded, ShowMore } from "../ui/Loaded";
import { useSettled } from "../ui/useSettled";

const SEARCHED = "Search conversations, plans and repositories";

interface SearchProps {
  text: string;
  onChange: (text: string) => void;
  /** What fits the field. */
  placeholder?: string;
}

function SearchField({ text, onChange, placeholder = SEARCHED }: SearchProps) {
  const input = useRef<HTMLInputElement>(null);

  useEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      if (event.key !== "k" || !(event.metaKey || event.ctrlKey)) return;
      event.preventDefault();
      input.current?.focus();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);

  return (
    <div className="search">
      <Search />
      <input
        ref={input}
        type="search"
        aria-label={SEARCHED}
        title={SEARCHED}
        aria-keyshortcuts="Control+K Meta+K"
        placeholder={placeholder}
        value={text}
        onChange={(event) => onChange(event.target.value)}
      />
      <kbd aria-hidden>{navigator.userAgent.includes("Mac") ? "⌘K" : "Ctrl K"}</kbd>
    </div>
  );
}

export function ConversationList({ scroller, ...search }: SearchProps & { scroller?: Ref<HTMLDivElement> }) {
  const [path] = useLocation();
  const words = useSettled(search.text.trim());
  const list = useInfiniteQuery({
    queryKey: ["conversations", "list", words],
    queryFn: ({ pageParam: cursor }) =>
      body(http.GET("/api/v1/conversations", { params: { query: { q: words || undefined, cursor } } })),
    ...paged,
    select: ({ pages }) => pages.flatMap((page) => page.items),
    placeholderData: keepPreviousData,
    refetchInterval: POLL_MS.calm,
  });
  return (
    <nav className="conversations" aria-label="Conversations">
      <SearchField {...search} />
      <div className="conversation-scroll" ref={scroller}>
        <div className="conversation-links">
          {/* A failed refresh leaves the list as it was; the page beside it says that the server is away. */}
          <Loaded query={{ ...list, error: list.data ? null : list.error }}>
            {(conversations) => (
              <>
                {conversations.map(({ id, title, busy, owner, role }) => (
                  <Link
                    key={id}
                    href={`/conversations/${id}`}
                    className="nav-link"
                    title={title ?? undefined}
                    aria-current={path === `/conversations/${id}` ? "page" : undefined}
                  >
                    <span className="truncate">{title ?? "Untitled"}</span>
                    {busy && <Spinner />}
                    {role !== "owner" && (
                      <span className="shared-by">
                        <Users role="img" aria-label="Shared by" />
                        <span className="truncate">{owner}</span>
                      </span>
                    )}
                  </Link>
                ))}
                {conversations.length === 0 && (
                  <p className="muted small">
                    {words
                      ? "No conversation has all these words in its messages, plans or repositories."
                      : "Send a message, and it will be listed here."}
                  </p>
                )}
              </>
            )}
          </Loaded>
          <ShowMore query={list} />
        </div>
      </div>
    </nav>
  );
}
