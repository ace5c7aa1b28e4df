import { FileText, Image } from "lucide-react";
import { useState } from "react";
import type { Attachment } from "../api/types";
import { size } from "../text/format";
import { isImage } from "./picked";

/** A file's picture or icon, with its name and size. */
export function FileFace({ file, src }: { file: Omit<Attachment, "id">; src?: string | null }) {
  const [broken, setBroken] = useState(false);
  const Icon = isImage(file) ? Image : FileText;
  return (
    <>
      <span className="file-picture">
        {src && !broken ? <img src={src} alt="" loading="lazy" onError={() => setBroken(true)} /> : <Icon />}
      </span>
      <span className="file-caption">
        <span className="truncate" title={file.name}>
          {file.name}
        </span>{" "}
        <span className="muted">{size(file.bytes)}</span>
      </span>
    </>
  );
}
