import { ArrowDown, ArrowUp } from "lucide-react";
import type { FileAction, Step } from "../api/types";
import { IconButton } from "../ui/Button";
import { TextArea } from "../ui/TextArea";
import { FILE_LOOKS } from "./fileLooks";
import { ListEditor } from "./ListEditor";

interface Props {
  step: Step;
  number: number;
  last: boolean;
  onChange: (step: Step) => void;
  onMove: (by: 1 | -1) => void;
}

export function StepEditor({ step, number, last, onChange, onMove }: Props) {
  return (
    <fieldset className="card padded stack tight grow" aria-label={`Step ${number}`}>
      <div className="row snug">
        <b className="grow">Step {number}</b>
        <IconButton label="Move up" icon={ArrowUp} disabled={number === 1} onClick={() => onMove(-1)} />
        <IconButton label="Move down" icon={ArrowDown} disabled={last} onClick={() => onMove(1)} />
      </div>
      <TextArea
        aria-label="Description"
        required
        value={step.description}
        onChange={(description) => onChange({ ...step, description })}
      />
      <ListEditor noun="quote" items={step.evidence ?? []} onChange={(evidence) => onChange({ ...step, evidence })}>
        {({ path, line, quote }) => <code className="quoted truncate grow muted">{`${path}:${line}  ${quote}`}</code>}
      </ListEditor>
      <ListEditor
        noun="file"
        items={step.files ?? []}
        blank={{ path: "", action: "modify" as const }}
        onChange={(files) => onChange({ ...step, files })}
      >
        {({ path, action }, change, position) => (
          <>
            <select
              aria-label={`Action on file ${position}`}
              value={action}
              onChange={(event) => change({ path, action: event.target.value as FileAction })}
            >
              {Object.entries(FILE_LOOKS).map(([value, { label }]) => (
                <option key={value} value={value}>
                  {label}
                </option>
              ))}
            </select>
            <input
              className="mono grow"
              aria-label={`Path of file ${position}`}
              required
              spellCheck={false}
              value={path}
              onChange={(event) => change({ path: event.target.value, action })}
            />
          </>
        )}
      </ListEditor>
    </fieldset>
  );
}
