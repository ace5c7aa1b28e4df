import { newClientId } from "../api/clientId";
import type { Attachment } from "../api/types";
import { keepContent } from "./contents";
import { IMAGE_BYTES, IMAGE_LIMIT, TEXT_BYTES, TEXT_LIMIT } from "./limits";

/** A file that is in the browser only. Its content is kept under `key`. */
export interface Picked extends Omit<Attachment, "id"> {
  key: string;
}

const TEXT = "text/plain";

/** How each kind of image begins. As on the server, a file's name says nothing of its kind. */
const SIGNATURES = {
  "image/png": /^\x89PNG/,
  "image/jpeg": /^\xff\xd8\xff/,
  "image/gif": /^GIF8/,
  "image/webp": /^RIFF[^]{4}WEBP/,
};

export function isImage({ media_type }: Pick<Attachment, "media_type">): boolean {
  return media_type !== TEXT;
}

function mediaType(content: Uint8Array): string | null {
  const start = String.fromCharCode(...content.subarray(0, 12));
  const image = Object.entries(SIGNATURES).find(([, signature]) => signature.test(start));
  if (image) return image[0];
  try {
    // A stream may end in the middle of a character, as the start of a long file does.
    return new TextDecoder("utf-8", { fatal: true }).decode(content, { stream: true }).includes("\0") ? null : TEXT;
  } catch {
    return null;
  }
}

/** Takes a copy of a file. It throws a sentence for the user if that cannot be attached. */
export async function pick(file: File): Promise<Picked> {
  const refusal = (why: string) => new Error(`\`${file.name}\` ${why}`);
  const content = await file
    .slice(0, IMAGE_BYTES)
    .arrayBuffer()
    .catch(() => Promise.reject(refusal("could not be read. A folder cannot be attached.")));
  if (content.byteLength === 0) throw refusal("is empty.");

  const type = mediaType(new Uint8Array(content));
  if (!type) throw refusal("is neither a PNG, JPEG, GIF or WebP image nor text in UTF-8.");
  if (type === TEXT && file.size > TEXT_BYTES) throw refusal(`is too large: a text file may have ${TEXT_LIMIT}.`);
  if (file.size > IMAGE_BYTES) throw refusal(`is too large: an image may have ${IMAGE_LIMIT}.`);

  const key = newClientId();
  await keepContent(key, content);
  return { key, name: file.name, media_type: type, bytes: file.size };
}
