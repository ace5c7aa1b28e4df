import { useQuery } from "@tanstack/react-query";
import { X } from "lucide-react";
import { IconButton } from "../ui/Button";
import { EachSubject } from "../ui/Subject";
import { contentOf } from "./contents";
import { FileFace } from "./FileFace";
import { isImage, type Picked } from "./picked";

/** The Content-Security-Policy allows an image from a data: URL, but none from a blob: URL. */
async function preview({ key, media_type }: Picked): Promise<string | null> {
  const content = await contentOf(key);
  if (!content) return null;
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.onloadend = () => resolve(reader.result as string | null);
    reader.readAsDataURL(new Blob([content], { type: media_type }));
  });
}

function PickedFace({ file }: { file: Picked }) {
  const { data } = useQuery({
    queryKey: ["preview", file.key],
    queryFn: () => preview(file),
    enabled: isImage(file),
    staleTime: Infinity,
  });
  return <FileFace file={file} src={data} />;
}

/** Files that the server does not have yet. */
export function PickedFiles({ files, onRemove }: { files: Picked[]; onRemove?: (file: Picked) => void }) {
  if (files.length === 0) return null;
  return (
    <ul className="files" aria-label={onRemove ? "Files to send" : "Attachments"}>
      <EachSubject always items={files.map((file) => ({ id: file.key, file }))} nameOf={({ file }) => file.name}>
        {({ file }) => (
          <li className="file">
            <PickedFace file={file} />
            {onRemove && <IconButton label="Remove" icon={X} onClick={() => onRemove(file)} />}
          </li>
        )}
      </EachSubject>
    </ul>
  );
}
