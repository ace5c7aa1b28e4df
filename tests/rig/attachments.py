"""Files to attach to a message."""

import struct
import zlib
from hashlib import sha256

from .api import Json


def _png(side: int) -> bytes:
    def chunk(kind: bytes, content: bytes) -> bytes:
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header = struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    rows = b"".join(b"\0" + bytes([row, 96, 160]) * side for row in range(side))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


SCREENSHOT = _png(32)
NOTE = "The lobby's sign shows only capitals."
ATTACHMENTS = {"sign.png": SCREENSHOT, "sign.txt": NOTE.encode()}


def screenshots_in(request: Json) -> int:
    """How many times an entry of the stand-in model's journal shows `SCREENSHOT`, unchanged and as an image."""
    digests = [image["sha256"] for message in request["messages"] for image in message["images"]]
    return digests.count(sha256(SCREENSHOT).hexdigest())
