import { ArrowDown, ArrowUp } from "lucide-react";
import type { ReactNode } from "react";
import type { FileAction } from "../api/types";
import { Path } from "../text/Path";
import { IconButton } from "../ui/Button";
import { Subject } from "../ui/Subject";
import { TextArea } from "../ui/TextArea";
import type { EditedStep, StepField } from "./edit";
import { FILE_LOOKS } from "./fileLooks";
import { ListEditor } from "./ListEditor";
import { Required } from "./Required";

type PlannedFile = EditedStep["files"][number];

interface FileProps {
  file: PlannedFile;
  /** Such as "file 1 of step 2". */
  name: string;
  complains: boolean;
  onChange: (file: PlannedFile) => void;
}

function FileEditor({ file: { path, action }, name, complains, onChange }: FileProps) {
  return (
    <>
      <select
        aria-label={`Action on ${name}`}
        value={action}
        onChange={(event) => onChange({ path, action: event.target.value as FileAction })}
      >
        {Object.entries(FILE_LOOKS).map(([value, { label }]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
      <div className="stack tight grow">
        <Required value={path} complaint={complains && "This file needs a path."}>
          {(marks) => (
            // It wraps, since a field of one line would hide the end of a long path.
            <TextArea
              rows={1}
              {...marks}
              className="mono"
              aria-label={`Path of ${name}`}
              autoCapitalize="off"
              spellCheck={false}
              value={path}
              onChange={(text) => onChange({ path: text.replaceAll("\n", ""), action })}
            />
          )}
        </Required>
      </div>
    </>
  );
}

interface Props {
  step: EditedStep;
  number: number;
  last: boolean;
  complains: boolean;
  clashOn: (part: StepField | "removal") => ReactNode;
  onChange: (step: EditedStep) => void;
  onMove: (by: 1 | -1) => void;
}

export function StepEditor({ step, number, last, complains, clashOn, onChange, onMove }: Props) {
  return (
    <fieldset className="card padded stack tight grow" aria-label={`Step ${number}`}>
      <Subject value={`step ${number}`}>
        <div className="row snug">
          <b className="grow">Step {number}</b>
          <IconButton label="Move up" icon={ArrowUp} disabled={number === 1} onClick={() => onMove(-1)} />
          <IconButton label="Move down" icon={ArrowDown} disabled={last} onClick={() => onMove(1)} />
        </div>
        {clashOn("removal")}
        <Required value={step.description} complaint={complains && `Step ${number} needs a description.`}>
          {(marks) => (
            <TextArea
              {...marks}
              aria-label={`Description of step ${number}`}
              value={step.description}
              onChange={(description) => onChange({ ...step, description })}
            />
          )}
        </Required>
        {clashOn("description")}
        <ListEditor noun="quote" items={step.evidence} onChange={(evidence) => onChange({ ...step, evidence })}>
          {({ path, line, quote }) => (
            <div className="quoted row grow muted">
              <Path path={`${path}:${line}`} />
              <code className="truncate grow">{quote}</code>
            </div>
          )}
        </ListEditor>
        {clashOn("evidence")}
        <ListEditor<PlannedFile>
          noun="file"
          items={step.files}
          blank={() => ({ path: "", action: "modify" })}
          onChange={(files) => onChange({ ...step, files })}
        >
          {(file, change, position) => (
            <FileEditor
              file={file}
              name={`file ${position} of step ${number}`}
              complains={complains}
              onChange={change}
            />
          )}
        </ListEditor>
        {clashOn("files")}
      </Subject>
    </fieldset>
  );
}
