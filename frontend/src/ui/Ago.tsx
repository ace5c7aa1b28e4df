import { create } from "zustand";
import { ago } from "../text/format";

const useNow = create(() => Date.now());
setInterval(() => useNow.setState(Date.now(), true), 20_000);

export function Ago({ time }: { time: string }) {
  const date = new Date(time);
  return (
    <time dateTime={time} title={date.toLocaleString()}>
      {ago(date, useNow())}
    </time>
  );
}
