import { newClientId } from "../api/clientId";
import { useDraftOf } from "./useDraft";

export type Send = (text: string, clientId: string) => Promise<unknown>;

/** Gives a text the same id until it is known to have arrived, so that trying again cannot double it. */
export function useSendOnce(place: string, send: Send) {
  const [unanswered, setUnanswered] = useDraftOf<{ text: string; clientId: string }>(`${place}:unanswered`);
  return async (text: string) => {
    const clientId = unanswered?.text === text ? unanswered.clientId : newClientId();
    setUnanswered({ text, clientId });
    await send(text, clientId);
    setUnanswered(null);
  };
}
