import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { Search } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { Link, useLocation } from "wouter";
import { paged, POLL_MS } from "../api/cache";
import { body, http } from "../api/client";
import { Spinner } from "../ui/Button";
import { Loaded, ShowMore } from "../ui/Loaded";

const TYPING_PAUSE_MS = 200;

function SearchField({ onSearch }: { onSearch: (words: string) => void }) {
  const [text, setText] = useState("");
  const input = useRef<HTMLInputElement>(null);

  useEffect(() => {
    const timer = setTimeout(() => onSearch(text.trim()), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text, onSearch]);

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
        aria-label="Search conversations"
        aria-keyshortcuts="Control+K Meta+K"
        placeholder="Search"
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
      <kbd aria-hidden>{navigator.userAgent.includes("Mac") ? "⌘K" : "Ctrl K"}</kbd>
    </div>
  );
}

export function ConversationList() {
  const [path] = useLocation();
  const [words, setWords] = useState("");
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
      <SearchField onSearch={setWords} />
      <div className="conversation-links">
        {/* A failed refresh leaves the list as it was; the page beside it says that the server is away. */}
        <Loaded query={{ ...list, error: list.data ? null : list.error }}>
          {(conversations) => (
            <>
              {conversations.map(({ id, title, busy }) => (
                <Link
                  key={id}
                  href={`/conversations/${id}`}
                  className="nav-link"
                  title={title ?? undefined}
                  aria-current={path === `/conversations/${id}` ? "page" : undefined}
                >
                  <span className="truncate">{title ?? "Untitled"}</span>
                  {busy && <Spinner />}
                </Link>
              ))}
              {conversations.length === 0 && (
                <p className="muted small">
                  {words ? "No conversation matches. Try other words." : "Send a message, and it will be listed here."}
                </p>
              )}
            </>
          )}
        </Loaded>
        <ShowMore query={list} />
      </div>
    </nav>
  );
}
