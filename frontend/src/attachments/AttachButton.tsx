import { Paperclip } from "lucide-react";
import { useRef } from "react";
import { Button } from "../ui/Button";
import { LIMITS } from "./limits";

export function AttachButton({ onFiles }: { onFiles: (files: File[]) => void }) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <Button
        variant="quiet"
        className="icon-only"
        icon={Paperclip}
        aria-label="Attach files"
        title={`Attach screenshots or text files. ${LIMITS}`}
        onClick={() => input.current?.click()}
      />
      <input
        ref={input}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          onFiles([...(target.files ?? [])]);
          // Otherwise the same file could not be picked twice in a row.
          target.value = "";
        }}
      />
    </>
  );
}
