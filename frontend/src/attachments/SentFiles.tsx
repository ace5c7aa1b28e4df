import { lazy, useState } from "react";
import type { Attachment } from "../api/types";
import { Deferred } from "../ui/Deferred";
import { FileFace } from "./FileFace";
import { isImage } from "./picked";
import { attachmentUrl } from "./uploads";

const AttachmentViewer = lazy(() => import("./AttachmentViewer"));

export function SentFiles({ conversationId, files }: { conversationId: string; files: Attachment[] }) {
  const [viewed, setViewed] = useState<Attachment | null>(null);
  if (files.length === 0) return null;
  const url = ({ id }: Attachment) => attachmentUrl(conversationId, id);
  return (
    <>
      <ul className="files" aria-label="Attachments">
        {files.map((file) => (
          <li key={file.id}>
            <button
              type="button"
              className={`file ${isImage(file) ? "thumbnail" : ""}`}
              onClick={() => setViewed(file)}
            >
              <FileFace file={file} src={isImage(file) ? url(file) : null} />
            </button>
          </li>
        ))}
      </ul>
      {viewed && (
        <Deferred>
          <AttachmentViewer conversationId={conversationId} file={viewed} onClose={() => setViewed(null)} />
        </Deferred>
      )}
    </>
  );
}
