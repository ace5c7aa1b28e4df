"""The repository cache as an archive. With outside stores, it is all that a data directory keeps."""

import io
import tarfile
from pathlib import Path


def pack(data_dir: Path) -> bytes:
    def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        # git fills this folder with samples of its own.
        if Path(member.name).parent.name == "hooks":
            return None
        member.uid = member.gid = member.mtime = 0
        member.uname = member.gname = ""
        return member

    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.add(data_dir / "repos", "repos", filter=anonymous)
    return packed.getvalue()


def unpack(packed: bytes, data_dir: Path) -> None:
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        # Python has the filter from 3.11.4 on, and from 3.12 warns if none is chosen.
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(data_dir)
