import type { ComponentProps } from "react";
import { hasKeyboard } from "./hasKeyboard";

interface Props extends Omit<ComponentProps<"textarea">, "onChange"> {
  onChange: (text: string) => void;
  /** Enter submits the form, and Shift+Enter breaks the line. On a touch screen, Enter breaks it. */
  submitOnEnter?: boolean;
}

/** The key code of a press that an input method took. Safari reports the Enter that ends a composition by it alone. */
const COMPOSING = 229;

export function TextArea({ onChange, submitOnEnter, onKeyDown, ...rest }: Props) {
  return (
    <textarea
      rows={2}
      {...rest}
      onChange={(event) => onChange(event.target.value)}
      onKeyDown={(event) => {
        // eslint-disable-next-line @typescript-eslint/no-deprecated -- see COMPOSING
        if (event.nativeEvent.isComposing || event.keyCode === COMPOSING) return;
        onKeyDown?.(event);
        if (!submitOnEnter || !hasKeyboard || event.key !== "Enter" || event.shiftKey) return;
        event.preventDefault();
        event.currentTarget.form?.requestSubmit();
      }}
    />
  );
}
