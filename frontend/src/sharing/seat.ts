import { createContext, use } from "react";
import type { Conversation } from "../api/types";

/** The open conversation, as far as it says whose it is and what the user is in it. */
export type Seat = Pick<Conversation, "id" | "owner" | "role">;

export const SeatContext = createContext<Seat | null>(null);

export function useSeat(): Seat {
  const seat = use(SeatContext);
  if (!seat) throw new Error("useSeat needs an open conversation");
  return seat;
}
