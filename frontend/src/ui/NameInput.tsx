import type { ComponentProps } from "react";

interface Props extends Omit<ComponentProps<"input">, "onChange"> {
  onChange: (text: string) => void;
}

/** A field for the name of a user or a repository, which no keyboard should correct. */
export function NameInput({ onChange, ...rest }: Props) {
  return (
    <input
      autoCapitalize="off"
      autoComplete="off"
      autoCorrect="off"
      spellCheck={false}
      {...rest}
      onChange={(event) => onChange(event.target.value)}
    />
  );
}
