import { useQuery } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { body, http } from "../api/client";
import type { Attachment } from "../api/types";
import { CodeBlock } from "../text/CodeBlock";
import { Loaded } from "../ui/Loaded";
import { Modal } from "../ui/Modal";
import { isImage } from "./picked";
import { attachmentUrl } from "./uploads";

interface Props {
  conversationId: string;
  file: Attachment;
}

function Text({ conversationId, file }: Props) {
  const params = { path: { id: conversationId, attachment: file.id } };
  const text = useQuery({
    queryKey: ["attachment", params],
    queryFn: () => body(http.GET("/api/v1/conversations/{id}/attachments/{attachment}", { params, parseAs: "text" })),
    staleTime: Infinity,
  });
  return <Loaded query={text}>{(code) => <CodeBlock code={code} language={file.name} />}</Loaded>;
}

/** The server offers an attachment only as a download, never as a page, so it is shown here. */
export default function AttachmentViewer({ conversationId, file, onClose }: Props & { onClose: () => void }) {
  const url = attachmentUrl(conversationId, file.id);
  const download = (
    <a className="button quiet" href={url} download={file.name}>
      <Download />
      Download
    </a>
  );
  return (
    <Modal title={file.name} size="large" actions={download} onClose={onClose}>
      {/* Focusable, so that a tall picture can be scrolled from the keyboard. */}
      <div className="attachment-view padded" tabIndex={0}>
        {isImage(file) ? <img src={url} alt={file.name} /> : <Text conversationId={conversationId} file={file} />}
      </div>
    </Modal>
  );
}
