import { LoaderCircle, type LucideIcon } from "lucide-react";
import { Children, use, type ComponentProps, type ReactNode } from "react";
import { Subject } from "./Subject";

interface Props extends ComponentProps<"button"> {
  variant?: "default" | "primary" | "quiet" | "danger";
  icon?: LucideIcon;
  /** Shows a spinner and ignores clicks. Unlike `disabled`, it leaves the focus where it is. */
  busy?: boolean;
}

function textOf(children: ReactNode): string {
  return Children.toArray(children)
    .filter((child) => typeof child === "string" || typeof child === "number")
    .join("");
}

export function Button({ variant = "default", icon: Icon, busy, className = "", children, onClick, ...rest }: Props) {
  const subject = use(Subject);
  const label = rest["aria-label"];
  return (
    <button
      type="button"
      className={`button ${variant} ${className}`}
      aria-disabled={busy || undefined}
      onClick={busy ? (event) => event.preventDefault() : onClick}
      {...rest}
      aria-label={subject ? `${label ?? textOf(children)}: ${subject}` : label}
    >
      {busy ? <Spinner /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...rest }: Props & { label: string; icon: LucideIcon }) {
  return <Button variant="quiet" {...rest} className="icon-only" aria-label={label} title={label} />;
}

export function Spinner() {
  return <LoaderCircle />;
}
