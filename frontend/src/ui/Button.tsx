import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";

interface Props extends ComponentProps<"button"> {
  variant?: "default" | "primary" | "quiet" | "danger";
  icon?: LucideIcon;
  /** Shows a spinner and ignores clicks. Unlike `disabled`, it leaves the focus where it is. */
  busy?: boolean;
}

export function Button({ variant = "default", icon: Icon, busy, className = "", children, onClick, ...rest }: Props) {
  return (
    <button
      type="button"
      className={`button ${variant} ${className}`}
      aria-disabled={busy || undefined}
      onClick={busy ? (event) => event.preventDefault() : onClick}
      {...rest}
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
