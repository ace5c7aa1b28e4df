import { capitalised } from "../text/format";
import { NameInput } from "../ui/NameInput";
import { useFilters } from "../ui/useFilters";
import { ACTIONS } from "./wording";

const NAMES = Object.keys(ACTIONS);
const SUBJECTS = [...new Set(NAMES.map((name) => name.slice(0, name.indexOf("."))))];

function ActionOptions({ subject }: { subject: string }) {
  const names = NAMES.filter((name) => name.startsWith(`${subject}.`));
  return (
    <optgroup label={`${capitalised(subject)}s`}>
      {names.length > 1 && <option value={subject}>All about {subject}s</option>}
      {names.map((name) => (
        <option key={name} value={name}>
          {ACTIONS[name]?.label}
        </option>
      ))}
    </optgroup>
  );
}

export function AuditFilters() {
  const [search, filterBy] = useFilters();
  const value = (name: string) => search.get(name) ?? "";
  return (
    <div className="audit-filters" role="search" aria-label="Filters">
      <label className="field">
        User
        <NameInput placeholder="Anyone" value={value("user")} onChange={filterBy("user")} />
      </label>
      <label className="field">
        Action
        <select value={value("action")} onChange={(event) => filterBy("action")(event.target.value)}>
          <option value="">Any action</option>
          {SUBJECTS.map((subject) => (
            <ActionOptions key={subject} subject={subject} />
          ))}
        </select>
      </label>
      <label className="field">
        Repository
        <NameInput placeholder="owner/name" value={value("repo")} onChange={filterBy("repo")} />
      </label>
      {["from", "to"].map((end) => (
        <label key={end} className="field">
          {capitalised(end)}
          <input
            type="date"
            max="9998-12-31"
            value={value(end)}
            onChange={(event) => filterBy(end)(event.target.value)}
          />
        </label>
      ))}
    </div>
  );
}
