import { useQuery } from "@tanstack/react-query";
import { ArrowUpRight } from "lucide-react";
import { body, http } from "../api/client";
import { NumberedCode } from "../text/CodeBlock";
import { shortCommit } from "../text/format";
import { Path } from "../text/Path";
import { ExternalLink } from "../ui/ExternalLink";
import { Loaded } from "../ui/Loaded";
import { Modal } from "../ui/Modal";
import { Note } from "../ui/Note";

export interface Place {
  path: string;
  /** The first line to mark, and how many. */
  line?: number;
  lines?: number;
}

function reveal(element: HTMLElement | null) {
  element?.scrollIntoView({ block: "center" });
}

interface Props {
  sessionId: string;
  place: Place;
  onClose: () => void;
}

export default function FileViewer({ sessionId: id, place: { path, line, lines = 1 }, onClose }: Props) {
  const file = useQuery({
    queryKey: ["file", id, path],
    queryFn: () => body(http.GET("/api/v1/sessions/{id}/file", { params: { path: { id }, query: { path } } })),
    staleTime: Infinity,
  });
  const forgeLink = file.data && (
    <ExternalLink href={file.data.url} className="button quiet" title="Open on the forge">
      at <code>{shortCommit(file.data.commit)}</code>
      <ArrowUpRight />
    </ExternalLink>
  );
  return (
    <Modal title={<Path path={path} />} size="large" actions={forgeLink} onClose={onClose}>
      <div className="file-view" tabIndex={0}>
        <Loaded query={file}>
          {({ text, cut }) => (
            <>
              <div className="file-lines">
                {line && <mark ref={reveal} style={{ top: `${line - 1}lh`, height: `${lines}lh` }} />}
                <NumberedCode code={text.replace(/\n$/, "")} language={path} />
              </div>
              {cut && <Note level="info" text="The file is too long to show whole. The rest is on the forge." />}
            </>
          )}
        </Loaded>
      </div>
    </Modal>
  );
}
