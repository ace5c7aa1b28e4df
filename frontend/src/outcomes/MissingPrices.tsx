import type { Outcomes, Tally } from "../api/types";
import { Note } from "../ui/Note";

const REMEDY =
  "An admin sets `PLANLOOP_MODEL_PRICE`, or a model's `price` in `PLANLOOP_CONFIG`. It applies to later runs.";

/** Older releases kept no record of a run's model. */
const nameOf = ({ name }: Tally) => (name === "unknown" ? "the model of older runs" : `\`${name}\``);

/** Says so if a cost is unknown, lest it pass for nothing. */
export function MissingPrices({ outcomes: { total, by_model } }: { outcomes: Outcomes }) {
  if (total.cost == null)
    return <Note level="info" text={`Costs are unknown until a price is configured. ${REMEDY}`} />;

  const unpriced = by_model.filter(({ cost, tokens }) => cost == null && tokens > 0).map(nameOf);
  if (unpriced.length === 0) return null;
  const text = `No price was configured for ${unpriced.join(", ")}. Those runs add nothing, so any cost that includes them is too low. ${REMEDY}`;
  return <Note level="warning" text={text} />;
}
