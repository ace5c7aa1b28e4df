import { Button } from "../ui/Button";
import { Subject } from "../ui/Subject";
import type { Clash, Edit } from "./edit";
import { FILE_LOOKS } from "./fileLooks";
import { choose, theirVersion } from "./merge";

const NAMES: Record<Exclude<Clash["on"], "removal">, string> = {
  title: "the title",
  summary: "the summary",
  risks: "the risks",
  verify: "the verify commands",
  order: "the order of the steps",
  description: "the description",
  files: "the files",
  evidence: "the quotes",
};

function asText(version: NonNullable<ReturnType<typeof theirVersion>>): string {
  if (typeof version === "string") return version;
  const lines = version.map((item) => {
    if (typeof item === "string") return item;
    return "action" in item
      ? `${FILE_LOOKS[item.action].label} ${item.path}`
      : `${item.path}:${item.line} ${item.quote}`;
  });
  return lines.join("\n") || "None";
}

function wording({ base, steps }: Edit, clash: Clash) {
  const index = steps.findIndex(({ id }) => id === clash.step);
  const step = `step ${index + 1}`;
  if (clash.on !== "removal") {
    const subject = clash.step ? `${NAMES[clash.on]} of ${step}` : NAMES[clash.on];
    return { subject, text: `Revision ${base} also changed ${subject}, to:`, mine: "Keep mine", theirs: "Use this" };
  }
  return steps[index]?.origin === null
    ? {
        subject: step,
        text: `You changed this step, and revision ${base} removed it.`,
        mine: "Keep it",
        theirs: "Remove it",
      }
    : {
        subject: step,
        text: `You removed this step, and revision ${base} changed it.`,
        mine: "Remove it",
        theirs: "Keep it",
      };
}

interface Props {
  edit: Edit;
  clash: Clash;
  /** The revision that the edit was carried onto. */
  base: Edit;
  onChoose: (edit: Edit) => void;
}

export function ClashChoice({ edit, clash, base, onChoose }: Props) {
  const words = wording(edit, clash);
  const version = theirVersion(edit, clash, base);
  return (
    <div className="clash stack tight" role="group" aria-label={`Clash in ${words.subject}`} tabIndex={-1}>
      <p>{words.text}</p>
      {version !== undefined && <blockquote className="verbatim">{asText(version)}</blockquote>}
      <div className="row wrap">
        <Subject value={words.subject}>
          {(["mine", "theirs"] as const).map((side) => (
            <Button key={side} onClick={() => onChoose(choose(edit, clash, side, base))}>
              {words[side]}
            </Button>
          ))}
        </Subject>
      </div>
    </div>
  );
}
