import { ago } from "../text/format";
import { useNow } from "./useNow";

export function Ago({ time }: { time: string }) {
  const date = new Date(time);
  return (
    <time dateTime={time} title={date.toLocaleString()}>
      {ago(date, useNow())}
    </time>
  );
}
