import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

export type Tone = "neutral" | "accent" | "good" | "warn" | "bad";

/** How a state is shown, wherever it appears. */
export interface Look {
  label: string;
  tone: Tone;
  icon: LucideIcon;
}

export function Badge({ tone = "neutral", icon: Icon, label }: Partial<Omit<Look, "label">> & { label: ReactNode }) {
  return (
    <span className={`badge tone-${tone}`}>
      {Icon && <Icon />}
      {label}
    </span>
  );
}

/** A state as its icon alone. */
export function Mark({ tone, icon: Icon, label }: Look) {
  return <Icon className={`mark tone-${tone}`} role="img" aria-label={label} />;
}
