import { CircleAlert, Info, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { InlineCode } from "../text/InlineCode";
import { Button } from "./Button";

const LEVELS = {
  info: { tone: "neutral", Icon: Info },
  warning: { tone: "warn", Icon: TriangleAlert },
  error: { tone: "bad", Icon: CircleAlert },
};

export function Note({ level, text, children }: { level: keyof typeof LEVELS; text: string; children?: ReactNode }) {
  const { tone, Icon } = LEVELS[level];
  return (
    <div className={`note tone-${tone}`} role={level === "error" ? "alert" : undefined}>
      <Icon />
      <p>
        <InlineCode text={text} />
      </p>
      {children}
    </div>
  );
}

export function ErrorNote({ error, retry }: { error: Error | null; retry?: () => unknown }) {
  if (!error) return null;
  return (
    <Note level="error" text={error.message}>
      {retry && <Button onClick={() => void retry()}>Try again</Button>}
    </Note>
  );
}
