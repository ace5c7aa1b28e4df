import { useId, type ReactNode } from "react";

interface Props {
  value: string;
  /** What is said while it is blank, if anything is to be said yet. */
  complaint: string | false;
  children: (marks: { required: true; "aria-invalid"?: true; "aria-describedby"?: string }) => ReactNode;
}

/** A field that may not be blank, with the complaint under it. */
export function Required({ value, complaint, children }: Props) {
  const id = useId();
  const isFaulted = complaint && !value.trim();
  return (
    <>
      {children({ required: true, ...(isFaulted && { "aria-invalid": true, "aria-describedby": id }) })}
      {isFaulted && (
        <p id={id} className="complaint small">
          {complaint}
        </p>
      )}
    </>
  );
}
