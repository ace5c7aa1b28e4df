import { newClientId } from "../api/clientId";
import { capitalised } from "../text/format";
import { TextArea } from "../ui/TextArea";
import { ClashChoice } from "./ClashChoice";
import type { Clash, Edit, EditedStep } from "./edit";
import { ListEditor } from "./ListEditor";
import { withSteps } from "./merge";
import { Required } from "./Required";
import { StepEditor } from "./StepEditor";

const LISTS = [
  { field: "risks", noun: "risk", className: "" },
  { field: "verify", noun: "command", className: "mono" },
] as const;

const blankStep = (): EditedStep => ({ id: newClientId(), origin: null, description: "", files: [], evidence: [] });

interface Props {
  edit: Edit;
  base: Edit | undefined;
  /** Whether blank fields are pointed out. */
  complains: boolean;
  onChange: (edit: Edit) => void;
}

export function EditFields({ edit, base, complains, onChange }: Props) {
  const { title, summary, steps } = edit;
  const change = (part: Partial<Edit>) => onChange({ ...edit, ...part });
  const clashOn = (on: Clash["on"], step?: string) => {
    const clash = edit.clashes.find((other) => other.on === on && other.step === step);
    return clash && base && <ClashChoice edit={edit} clash={clash} base={base} onChoose={onChange} />;
  };
  return (
    <>
      <div className="stack tight">
        <Required value={title} complaint={complains && "The plan needs a title."}>
          {(marks) => (
            <label className="field">
              Title
              <input {...marks} value={title} onChange={(event) => change({ title: event.target.value })} />
            </label>
          )}
        </Required>
        {clashOn("title")}
      </div>
      <div className="stack tight">
        <Required value={summary} complaint={complains && "The plan needs a summary."}>
          {(marks) => (
            <label className="field">
              Summary
              <TextArea {...marks} value={summary} onChange={(text) => change({ summary: text })} />
            </label>
          )}
        </Required>
        {clashOn("summary")}
      </div>
      <div className="stack">
        {clashOn("order")}
        <ListEditor
          noun="step"
          items={steps}
          keyOf={({ id }) => id}
          blank={blankStep}
          onChange={(changed) => onChange(withSteps(edit, changed))}
        >
          {(step, changeStep, number) => (
            <StepEditor
              step={step}
              number={number}
              last={number === steps.length}
              complains={complains}
              clashOn={(on) => clashOn(on, step.id)}
              onChange={changeStep}
              onMove={(by) => change({ steps: steps.toSpliced(number - 1, 1).toSpliced(number - 1 + by, 0, step) })}
            />
          )}
        </ListEditor>
      </div>
      {LISTS.map(({ field, noun, className }) => (
        <div key={field} className="stack tight">
          <b>{capitalised(field)}</b>
          <ListEditor noun={noun} items={edit[field]} blank={() => ""} onChange={(items) => change({ [field]: items })}>
            {(text, changeText, number) => (
              <TextArea
                className={className}
                rows={1}
                aria-label={`${capitalised(noun)} ${number}`}
                value={text}
                onChange={changeText}
              />
            )}
          </ListEditor>
          {clashOn(field)}
        </div>
      ))}
    </>
  );
}
