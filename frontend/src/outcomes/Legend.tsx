import { BACKGROUNDS, type Ending } from "./endings";

export function Legend({ endings }: { endings: Ending[] }) {
  return (
    <ul className="legend" aria-label="Legend">
      {endings.map((ending) => (
        <li key={ending.field}>
          <span style={{ background: BACKGROUNDS.get(ending) }} />
          {ending.label}
        </li>
      ))}
    </ul>
  );
}
