export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString()} ${noun}${amount === 1 ? "" : "s"}`;
}

/** `follow_up` as "Follow up". */
export function capitalised(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
}

export function shortCommit(commit: string): string {
  return commit.slice(0, 7);
}

// eslint-disable-next-line no-control-regex -- the escape sequences with which commands colour their output
const TERMINAL_CODES = /\x1b\[[0-9;?]*[A-Za-z]/g;

/** Without colours. Of a line that is drawn many times, as a progress bar is, the last state stays. */
export function terminalText(output: string): string {
  const text = output.replace(TERMINAL_CODES, "");
  if (!text.includes("\r")) return text;

  const lines = text.split("\n");
  return lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
}

export function dollars(amount: number): string {
  return amount > 0 && amount < 0.01 ? "under $0.01" : `$${amount.toFixed(2)}`;
}

/** In the units of the server's settings, where a megabyte is 1,024 kilobytes. */
export function size(bytes: number): string {
  if (bytes < 2 ** 20) return `${Math.ceil(bytes / 2 ** 10)} kB`;
  if (bytes < 2 ** 30) return `${Number((bytes / 2 ** 20).toFixed(1))} MB`;
  return `${Number((bytes / 2 ** 30).toFixed(1))} GB`;
}

export function duration(seconds: number): string {
  if (seconds < 10) return `${Number(seconds.toFixed(1))} s`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return `${Number((seconds / 3600).toFixed(1))} h`;
}

export function day(date: Date): string {
  return date.toLocaleDateString(undefined, { dateStyle: "medium" });
}

export function ago(date: Date, now: number): string {
  const minutes = Math.floor((now - date.getTime()) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return day(date);
}

/** A time to come: to the second if it is near, and with its date if it is not today. */
export function clockTime(date: Date, now: number): string {
  const isToday = date.toDateString() === new Date(now).toDateString();
  const isNear = date.getTime() - now < 120_000;
  return date.toLocaleString(undefined, {
    dateStyle: isToday ? undefined : "medium",
    timeStyle: isNear ? "medium" : "short",
  });
}
